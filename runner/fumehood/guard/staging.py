"""A checkout's index: what a session has staged in it, and taking that out again. Git works on copies of ours."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fumehood import store
from fumehood.dirs import digest
from fumehood.errors import FumehoodError
from fumehood.guard import trees
from fumehood.guard.checkout import copy_index
from fumehood.guard.history import History
from fumehood.guard.site import join
from fumehood.guard.trees import Change
from fumehood.untrusted import read_small

_COPIES = "indexes"


class Index:
    def __init__(self, history: History, repository: str, checkout: str) -> None:
        """`checkout` is where the index lies within the repository's git folder."""
        self._history, self._site, self._repository = history, history.site, repository
        self._folder = join(repository, checkout)
        self.path = join(self._folder, "index")
        self.copies = history.records / _COPIES / digest(self._folder)
        self._now, self._settled = self.copies / "now", self.copies / "settled"

    def _borrow(self) -> bool:
        """Whether there is an index."""
        store.remove_folder(self._now)
        copy_index(self._site, self._folder, store.make_private(self._now))
        return (self._now / "index").exists()

    def adopt(self) -> None:
        """What is staged now is the user's."""
        status = self._site.stat(self.path)
        mark = f"{status.st_ino} {status.st_ctime_ns}".encode() if status else b"none"
        if mark != read_small(self._settled / "mark"):
            with suppress(OSError, FumehoodError):
                self._borrow()
                (self._now / "mark").write_bytes(mark)
                self.settle()

    def settle(self) -> None:
        """What was last read is in order."""
        store.remove_folder(self._settled)
        self._now.rename(self._settled)

    def _is_as_settled(self, file: Path) -> bool:
        return file.read_bytes() == read_small(self._settled / file.name, file.stat().st_size + 1)

    def _entries(self, copy: Path) -> bytes:
        return self._history.git(self._repository, copy).run("ls-files", "-z", "--stage")

    def staged(self) -> Iterator[Change]:
        """Since it was last in order. An entry in conflict does not count: git neither commits nor checks out one."""
        if not self._borrow() or all(map(self._is_as_settled, self._now.iterdir())):
            return
        now, before = self._entries(self._now), b""
        with suppress(FumehoodError):
            before = self._entries(self._settled)
        for entry in sorted(set(now.split(b"\0")).difference(before.split(b"\0"))) if now != before else ():
            facts, _, path = os.fsdecode(entry).partition("\t")
            if facts.endswith(" 0"):
                mode, blob, _ = facts.split()
                yield Change(path, "0", mode, "0" * len(blob), blob)

    def _replace(self, entries: Iterable[str]) -> None:
        """It keeps its time, as a copy does."""
        written = (self._now / "index").stat().st_mtime_ns
        trees.stage(self._history.git(self._repository, self._now), entries)
        self._site.open_up(self._folder)
        with open(self._now / "index", "rb") as file:
            self._site.write(self.path, file, mode=0o666, mtime_ns=written)

    def unstage(self, changes: list[Change], head: str) -> None:
        """After `staged`. Each file becomes what it is in the commit, or goes."""
        entries = [f"0 {change.old_blob}\t{change.path}" for change in changes]
        with suppress(FumehoodError):
            paths = (f":(literal){change.path}" for change in changes)
            entries += self._history.git(self._repository).names("ls-tree", "-r", "-z", head, "--", *paths)
        self._replace(entries)

    def restage(self, entries: Iterable[str]) -> None:
        if self._borrow():
            self._replace(entries)


def forget_all_but(history: History, indexes: Iterable[Index]) -> None:
    """Worktrees come and go, and each leaves a whole index among our records."""
    for copies in set((history.records / _COPIES).glob("*")).difference(index.copies for index in indexes):
        store.remove_folder(copies)
