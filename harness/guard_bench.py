"""The guard's and the copies' cost on a large repository, and the time for which a planted file stays in place."""

import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.bench_desk import fill_repository
from harness.workstation import Workstation

PACKAGES: tuple[str, ...] = ()
FILES = 200_000
_COMMIT = "date +%N >new; git add new; git commit -qm new"
_WINDOW = """
import json, time
windows = []
for number in range(15):
    with open(".git/config", "a") as config:
        config.write(f"[core]\\nfsmonitor = planted{number}\\n")
    started = time.monotonic()
    while "planted" in open(".git/config").read():
        time.sleep(0.0005)
    windows.append(1000 * (time.monotonic() - started))
    time.sleep(0.03)
print(json.dumps(windows))
"""


def _milliseconds(work: Callable[[], object], times: int = 1) -> float:
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        taken.append(1000 * (time.perf_counter() - started))
    return statistics.median(taken)


def _copy_and_worktree(dev: Workstation, repository: Path) -> list[float]:
    rounds = []
    for number in range(5):
        name = f"{repository.name}{number}"
        copy = partial(dev.fumehood, "exec", "--copy", name, "--", "true", cwd=repository, timeout=600)
        add = partial(dev.run, "git", "worktree", "add", "-q", f"../{name}", cwd=repository, timeout=600)
        # Without the sync, each would pay for writing out the one before.
        rounds.append([os.sync() or _milliseconds(work) for work in (copy, add)])
    return [statistics.median(taken) for taken in zip(*rounds, strict=True)]


def bench(engine: str, files: int = FILES) -> list[tuple[str, float, float, str, str]]:
    dev = Workstation(engine)
    try:
        dev.git_project()
        large = dev.folder("src/large")
        dev.sh("git init -q", cwd=large)
        fill_repository(dev, files, large)

        def launch(*flags: str, cwd: object = large) -> Callable[[], object]:
            return lambda: dev.fumehood("exec", *flags, "--", "true", cwd=cwd, timeout=600)

        os.sync()
        launch(cwd=dev.project)()
        cold_unguarded = _milliseconds(launch("--no-guard"))
        unguarded = _milliseconds(launch("--no-guard"), 15)
        dev.fumehood("stop", cwd=large)
        cold = _milliseconds(launch())
        warm, small = _milliseconds(launch(), 15), _milliseconds(launch(cwd=dev.project), 15)
        status = _milliseconds(lambda: dev.run("git", "status", cwd=large), 3)
        windows = json.loads(dev.fumehood("exec", "--", "python3", "-c", _WINDOW, cwd=large).stdout)
        committing, unguarded_committing = (
            _milliseconds(partial(dev.inside, _COMMIT, *flags, cwd=large), 7) for flags in ([], ["--no-guard"])
        )
        real = dev.folder("src/real")
        dev.sh("git init -q", cwd=real)
        tiny_copy = _copy_and_worktree(dev, large)
        fill_repository(dev, files, real, real=True)
        real_copy = _copy_and_worktree(dev, real)
        size = f"{files:,} files"
        return [
            (f"warm launch, {size}, against a repository of one", warm, small, "ms", "<= 1.1x"),
            (f"warm launch, {size}, against --no-guard", warm, unguarded, "ms", "<= 1.1x"),
            (f"a whole warm launch with its check at exit, {size}, against git status", warm, status, "ms", "<= 1x"),
            ("the check after a commit, against git status", committing - unguarded_committing, status, "ms", "<= 1x"),
            (f"cold launch, {size}, against --no-guard", cold, cold_unguarded, "ms", "none"),
            (f"first --copy launch, {size} of source, against git worktree add", *real_copy, "ms", "<= 1x"),
            ("the same, with files of two bytes", *tiny_copy, "ms", "<= 1x"),
            (
                "planted git config in place: longest of 15, against the median",
                max(windows),
                statistics.median(windows),
                "ms",
                "none",
            ),
        ]
    finally:
        dev.close()
