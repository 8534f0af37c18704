"""Sets up the things at a user's desk that the bridges lead to."""

import json
import random
import subprocess
from pathlib import Path

from harness import lab
from harness.workstation import Workstation

PROGRAM = "hosts.py"


def copy_program(dev: Workstation) -> Path:
    """`bridges_hosts`, in the project, where both the user and the sandbox can run it."""
    return dev.write(dev.project / PROGRAM, Path(__file__).with_name("bridges_hosts.py").read_text())


def serve(dev: Workstation, *words) -> tuple[subprocess.Popen, int]:
    """One of `bridges_hosts` on the workstation, and its port."""
    server = dev.start("python", copy_program(dev), *words)
    line = server.stdout.readline()
    assert line, server.stderr.read()
    return server, json.loads(line)


def free_port(dev: Workstation) -> int:
    """Below those that the kernel hands out."""
    while dev.sh(f"ss -Htan sport = {(port := random.randrange(10000, 20000))}"):
        pass
    return port


def counts(port: int, address: str = "localhost") -> str:
    """A script that succeeds if a `counter` answers there."""
    return f'[ "$(echo hi | nc -N -w 5 {address} {port})" = "got 3" ]'


def succeeds(dev: Workstation, script: str) -> bool:
    """On the workstation."""
    return dev.run("bash", "-ec", script, check=None).returncode == 0


def end(dev: Workstation, session: subprocess.Popen) -> None:
    """End the last session, and wait until the keeper has seen to it."""
    session.stdin.close()
    session.wait()
    await_idle(dev)


def await_idle(dev: Workstation) -> None:
    lab.wait_until(lambda: all(one["idle_seconds"] is not None for one in dev.status()), "the sandbox is idle")


def answers_when_idle(dev: Workstation, door: str, question: bytes) -> bool:
    """Whether the keeper would still answer at this door. Nothing is left inside to ask, so the host's end is tried."""
    await_idle(dev)
    (sandbox,) = dev.status()
    listing = dev.sh("ss -Hxlp")
    (path,) = [
        line.split()[4] for line in listing.splitlines() if f"pid={sandbox['keeper']}," in line and f".{door} " in line
    ]
    return bool(dev.run("nc", "-NU", "-w", "5", path, input=question, text=False, check=None).stdout)
