"""Times commands in a terminal, taking turns so that all meet the same load. The benchmark runs it as the lab's user.

Reads {name: {"argv": [...], "before": [...], "keys": COUNT}} and prints each one's median in milliseconds: of the
whole command; with `keys`, of a keystroke's echo; with `leaving`, from the last key to the exit.
"""

import json
import os
import pty
import statistics
import subprocess
import sys
import time
from contextlib import suppress


def _await_ready(terminal: int) -> None:
    seen = b""
    while b"ready" not in seen:
        seen += os.read(terminal, 4096)


def _echo(terminal: int, count: int) -> float:
    _await_ready(terminal)
    times = []
    for _ in range(count):
        start = time.perf_counter()
        os.write(terminal, b"x")
        os.read(terminal, 4096)
        times.append(time.perf_counter() - start)
        time.sleep(0.002)
    os.write(terminal, b"\n\x04")
    return statistics.median(times)


def once(
    argv: list[str], before: list[str] | None = None, keys: int = 0, rest: float = 0.05, leaving: bool = False
) -> float:
    if before:
        subprocess.run(before, capture_output=True, check=True)
    time.sleep(rest)
    start = time.perf_counter()
    child, terminal = pty.fork()
    if child == 0:
        os.execvp(argv[0], argv)
    if leaving:
        _await_ready(terminal)
        time.sleep(rest)
        start = time.perf_counter()
        os.write(terminal, b"\n")
    echo, tail = keys and _echo(terminal, keys), b""
    with suppress(OSError):
        while data := os.read(terminal, 1 << 16):
            tail = data
    assert os.waitpid(child, 0)[1] == 0, (argv, tail)
    elapsed = time.perf_counter() - start
    os.close(terminal)
    return 1000 * (echo or elapsed)


if __name__ == "__main__":
    commands = json.load(sys.stdin)
    rounds = [{name: once(**command) for name, command in commands.items()} for _ in range(int(sys.argv[1]) + 1)]
    print(json.dumps({name: statistics.median(one[name] for one in rounds[1:]) for name in commands}))
