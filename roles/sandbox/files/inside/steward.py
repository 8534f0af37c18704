"""The keeper's own session. It ends what finished sessions left running, and ends the sandbox when the keeper goes.

It answers `sweep` with `swept`, `busy` (background agents are at work) or `failed`, and echoes `ping`.
"""

import _signal  # type: ignore[import-not-found]
import posix
import sys
import time

from session import LINK, agent_identity

NOBODY = 65534


def firewall_comes_up() -> bool:
    with open(f"{LINK}/firewall", "rb", buffering=0) as file:
        while not (outcome := file.read()):
            time.sleep(0.001)
    return outcome == b"up\n"


def background_agents_at_work() -> bool:
    for entry in posix.listdir("/proc"):
        try:
            if entry.isdigit():
                with open(f"/proc/{entry}/cmdline", "rb") as file:
                    if b"--bg-pty-host" in file.read(4096).split(b"\0")[:3]:
                        return True
        except OSError:
            continue
    return False


def kill_everything_of(uid: int) -> bool:
    """`kill -1` reaches all of a user's processes at once, so none escapes by forking."""
    try:
        child = posix.fork()
    except OSError:
        return False
    if child == 0:
        # Leaving effective UID 0 switches CAP_KILL off, which spares the link.
        posix.setresuid(0, 0, 0)
        posix.setresuid(uid, NOBODY, 0)
        try:  # noqa: SIM105
            posix.kill(-1, _signal.SIGKILL)
        except OSError:
            pass
        posix._exit(0)
    return posix.waitpid(child, posix.WUNTRACED)[1] == 0


def main() -> None:
    try:
        if not firewall_comes_up():
            return
        print("ready", flush=True)
        for question in sys.stdin:
            if question == "ping\n":
                print("ping", flush=True)
            elif background_agents_at_work():
                print("busy", flush=True)
            else:
                swept = all(kill_everything_of(uid) for uid in {agent_identity()[0], 0})
                print("swept" if swept else "failed", flush=True)
    finally:
        posix.kill(-1, _signal.SIGKILL)
