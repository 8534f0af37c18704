"""Starts the host's programs, never from a place that a sandbox can write."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from fumehood.dirs import Dirs
from fumehood.errors import FumehoodError
from fumehood.exposure import Exposure

# These name code to load, and often point into a project.
_LOADER_VARIABLES = ("PYTHON", "LD_", "DYLD_", "BASH_ENV", "PERL5", "OPENSSL_CONF", "OPENSSL_MODULES")
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Programs:
    """The user's programs and environment, less what any project could have planted."""

    def __init__(self, env: Mapping[str, str], dirs: Dirs, project: Path | None) -> None:
        self.user_env = env
        self.exposure = Exposure(dirs, project)

    def _folders(self) -> list[str]:
        folders = f"{self.user_env.get('PATH', '')}:{_SYSTEM_PATH}".split(":")
        return [folder for folder in dict.fromkeys(folders) if os.path.isabs(folder)]

    @cached_property
    def env(self) -> dict[str, str]:
        env = {name: value for name, value in self.user_env.items() if not name.startswith(_LOADER_VARIABLES)}
        env["PATH"] = ":".join(folder for folder in self._folders() if not self.exposure.reaches(folder))
        return env

    def find(self, name: str) -> str | None:
        for folder in self._folders():
            path = os.path.join(folder, name)
            if os.path.isfile(path) and os.access(path, os.X_OK) and not self.exposure.reaches(path):
                return path
        return None

    def require(self, name: str) -> str:
        path = name if os.path.isabs(name) else self.find(name)
        if path is None:
            raise FumehoodError(f"{name} is not installed", f"install {name}, outside any project folder")
        return path

    def start(
        self, argv: Sequence[str | Path], *, env: Mapping[str, str] | None = None, **options: Any
    ) -> "subprocess.Popen[bytes]":
        """Start a program in `/` with no input. `env` adds variables; `options` are Popen's."""
        options = {"cwd": "/", "stdin": subprocess.DEVNULL, **options}
        return subprocess.Popen([self.require(str(argv[0])), *argv[1:]], env={**self.env, **(env or {})}, **options)

    def run(
        self, argv: Sequence[str | Path], *, input: bytes = b"", timeout: float | None = None, **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        """Run a program to its end and keep what it printed. The caller judges the exit status."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with self.start(argv, **{**pipes, **options}) as process:
            try:
                out, err = process.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                out, err = b"", f"no answer within {timeout} seconds".encode()
            return subprocess.CompletedProcess(argv, process.wait(), os.fsdecode(out or b""), os.fsdecode(err or b""))
