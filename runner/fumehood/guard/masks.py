"""Looks after the mounts that cover the host's files. The kernel drops one when the host replaces what it covers."""

import os
import re
import threading
from collections.abc import Sequence
from pathlib import Path

from fumehood import inside
from fumehood.context import Context
from fumehood.errors import SandboxError, UsageError
from fumehood.guard.site import Site, lineage, parent
from fumehood.guard.watch import ExhaustedError, Inotify, Poller, watcher
from fumehood.keeper.service import Joining, Running, Service
from fumehood.plan import Plan
from fumehood.untrusted import read_small


def refuse_tracked(context: Context, hidden: Sequence[str]) -> None:
    from fumehood.guard.checkout import tracked

    if found := tracked(context, context.project, hidden):
        raise UsageError(
            f"cannot hide {found[0]}: git tracks it, so the sandbox could read it from the repository",
            "hide only untracked files; a secret that was ever committed should be replaced",
        )


class Presence(Service):
    """Tells other launches that something may be running here, and the user if that is in a copy."""

    def __init__(self, plan: Plan, copy: str) -> None:
        self._copy = copy
        self._sign = plan.runtime_file("busy")

    def open(self) -> None:
        self._sign.touch()

    def close(self) -> None:
        self._sign.unlink(missing_ok=True)

    def describe(self) -> str:
        return f"the project is the private copy {self._copy}" if self._copy else ""

    def join(self, session: Joining) -> None:
        if self._copy and all(session.context.call.terminals) and session.context.words.command != "exec":
            session.notices.append(f"{self.describe()}; `fumehood copy apply {self._copy}` takes its work")


class Masks(Service):
    def __init__(self, running: Running, covered: dict[Path, int], hidden: tuple[str, ...]) -> None:
        self._running, self._hidden = running, hidden
        self._site = Site(running.plan.project)
        self._inodes = {str(place.relative_to(self._site.root)): inode for place, inode in covered.items()}
        # While an inode is held open, no new file can get its number.
        self._held = [os.open(place, getattr(os, "O_PATH", os.O_NONBLOCK) | os.O_NOFOLLOW) for place in covered]
        self._lost: SandboxError | None = None
        self._open = threading.Event()
        try:
            self._watcher = self._watching(watcher(self._site))
        except ExhaustedError:
            self._watcher = self._watching(Poller(self._site))
        threading.Thread(target=self._watch, daemon=True).start()

    def _watching(self, chosen: Inotify | Poller) -> Inotify | Poller:
        for folder in {"", *(above for path in self._inodes for above in lineage(parent(path)))}:
            with self._site.folder(folder) as descriptor:
                chosen.add_folder(folder, descriptor)
        return chosen

    def _check(self) -> None:
        for path, inode in self._inodes.items():
            if (status := self._site.stat(path)) is None or status.st_ino != inode:
                self._lose(path)

    def _lose(self, path: str) -> None:
        self._lost = self._lost or SandboxError(
            f"the sandbox was stopped: {path} was replaced on the host, which would have let the sandbox reach it",
            "start it again; `--continue` resumes the conversation",
        )
        self._running.stop(self._lost)

    def _watch(self) -> None:
        while not self._lost:
            if not self._watcher.prompt:
                self._open.wait()
            self._watcher.wait(None)
            self._watcher.changes()
            self._check()

    def open(self) -> None:
        self._open.set()

    def close(self) -> None:
        self._open.clear()

    def join(self, session: Joining) -> None:
        self._check()
        if self._lost:
            raise self._lost
        if self._hidden:  # Or `git add -A` would stumble over a file that it cannot read.
            escaped = ("/" + re.sub(r"([^\w/.-])", r"\\\1", path).replace("\\\n", "?") for path in self._hidden)
            users = read_small(self._running.plan.brief / "git/ignore", 1 << 20)
            session.brief["git/hidden"] = b"\n".join([users, *map(os.fsencode, escaped), b""])
            session.override_git("core.excludesFile", f"{inside.BRIEF}/git/hidden")

    def describe(self) -> str:
        own = [path for path in self._inodes if path not in self._hidden]
        lists = (("hidden", self._hidden), ("the sandbox's own", own))
        return "; ".join(f"{label}: {', '.join(paths)}" for label, paths in lists if paths)
