"""Ansible's way into a build container: `podman exec` or `docker exec`."""

import json
import os
import shlex
import subprocess
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: engine_exec
short_description: Run tasks in a container through its engine's CLI
description: FUMEHOOD_BUILD_EXEC holds, as JSON, the command to which the container's name is added.
author: fumehood
extends_documentation_fragment: [connection_pipelining]
"""


class Connection(ConnectionBase):  # type: ignore[misc]
    transport = "engine_exec"
    has_pipelining = True

    def _connect(self) -> "Connection":
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        argv = [*json.loads(os.environ["FUMEHOOD_BUILD_EXEC"]), self._play_context.remote_addr, "sh", "-c", cmd]
        done = subprocess.run(argv, input=in_data or b"", capture_output=True)
        return done.returncode, done.stdout, done.stderr

    def _transfer(self, command: str, content: bytes = b"") -> bytes:
        status, out, err = self.exec_command(command, content)
        if status:
            raise AnsibleError(err.decode(errors="replace"))
        return out

    def put_file(self, in_path: str, out_path: str) -> None:
        self._transfer(f"cat >{shlex.quote(out_path)}", Path(in_path).read_bytes())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        Path(out_path).write_bytes(self._transfer(f"cat {shlex.quote(in_path)}"))

    def close(self) -> None:
        pass
