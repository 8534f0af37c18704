"""The containers that a build works in. They end when this process does, however it ends."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from fumehood.context import Context
from fumehood.dirs import Dirs
from fumehood.engine import LABEL, Engine, rlimit_options
from fumehood.errors import BuildError
from fumehood.image.downloads import CA_VARIABLES, PROXY_VARIABLES, ca_bundle, cargo_config, download_variables, npmrc

VOLUME = "fumehood-downloads"
CACHE = "/mnt/by-hash"
UNPACKED = "/mnt/unpacked"
_CA_FILE = "/tmp/build-ca.pem"


def task_variables(context: Context) -> dict[str, str]:
    """Given to each command and never to the container, whose own variables a commit would keep."""
    ca = dict.fromkeys(CA_VARIABLES, _CA_FILE) if context.env.get("SSL_CERT_FILE") else {}
    return {**download_variables(context), **ca, "HOME": "/tmp/home", "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}


def _prefix(dirs: Dirs) -> str:
    """The name says whose it is. A label would pass into the image, and from there to every sandbox."""
    return f"fumehood-build-{dirs.owner}-"


def build_containers(engine: Engine, dirs: Dirs) -> list[str]:
    """This user's. One whose client is killed before it starts does not go by itself, and holds on to its image."""
    names = engine.run("ps", "--all", "--format={{.Names}}", f"--filter=name={_prefix(dirs)}").stdout.split()
    return [name for name in names if re.fullmatch(_prefix(dirs) + "[0-9a-f]{12}", name)]


@contextmanager
def build_container(context: Context, image: str, *, writes: str = "") -> Iterator[str]:
    """Run the image, and yield the container's name.

    The downloads are read-only, except in the container that `writes` a folder there, which goes when it ends.
    """
    engine, name = context.engine, f"{_prefix(context.dirs)}{os.urandom(6).hex()}"
    files = {
        _CA_FILE: ca_bundle(context),
        "/tmp/home/.npmrc": npmrc(context),
        "/tmp/home/.cargo/config.toml": cargo_config(context),
    }
    receive = " && ".join(f"head -c {len(content)} >{path}" for path, content in files.items())
    # Its life is its input: once that closes, it is removed.
    script = f'mkdir -p /tmp/home/.cargo && {receive} && echo ready && cat; rm -rf -- "$@"'
    command = [
        *(engine.program, "run", "--rm", "--interactive", "--detach-keys=", "--pull=never", "--log-driver=none"),
        f"--name={name}",
        "--network=host",
        *rlimit_options(engine.facts),
        "--user=0:0",
        "--security-opt=label=disable",
        "--tmpfs=/tmp:exec,mode=1777",
        "--tmpfs=/var/lib/dpkg/updates",  # dpkg's journal, which it syncs several times for each package.
        f"--volume={VOLUME}:/mnt:{'rw' if writes else 'ro'}",
        *(f"--env={variable}=" for variable in PROXY_VARIABLES),  # Or the engine copies the user's.
        *(image, "sh", "-c", script, "sh", *([writes] if writes else [])),
    ]
    pipe = subprocess.PIPE
    with context.programs.start(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as process:
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(b"".join(files.values()))
            ready = process.stdout.readline()
        except BrokenPipeError:
            ready = b""
        if not ready:
            said = process.stderr.read().decode(errors="replace").strip()
            raise BuildError(
                f"{engine.name} cannot start a build container: {said}",
                "for another architecture, install qemu-user-static; otherwise run `fumehood doctor`",
            )
        try:
            yield name
        finally:
            process.communicate()


def make_volume(context: Context) -> None:
    context.engine.run("volume", "create", f"--label={LABEL}.downloads=true", VOLUME, check=False)
