"""A build's log, which its threads share."""

import os
import subprocess
import time

from fumehood import store
from fumehood.dirs import Dirs
from fumehood.errors import BuildError
from fumehood.image.downloads import redacted

LOGS_KEPT = 10
LINES_SHOWN = 12


class Log:
    def __init__(self, dirs: Dirs) -> None:
        folder = store.make_private(dirs.cache / "logs")
        for old in sorted(folder.glob("build-*.log"))[:-LOGS_KEPT]:
            old.unlink(missing_ok=True)
        self.path = folder / f"build-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
        self._start = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def write(self, stage: str, text: str) -> None:
        lines = [f"{self.seconds:6.1f} {stage}: {line}\n" for line in redacted(text).splitlines()]
        with self.path.open("a", encoding="utf-8", errors="replace") as file:
            file.write("".join(lines))

    def judge(self, stage: str, task: str, done: "subprocess.CompletedProcess[str]") -> None:
        self.write(stage, f"{task}: exit status {done.returncode}\n{done.stdout}{done.stderr}")
        if done.returncode:
            raise self.failure(task, done.stderr)

    def failure(self, task: str, output: str) -> BuildError:
        last = [line for line in redacted(output).splitlines() if line.strip()][-LINES_SHOWN:]
        return BuildError("\n  ".join([f"the build failed at `{task}`", *last]), f"the whole log is in {self.path}")
