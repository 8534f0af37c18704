"""The guard's records of one folder, shared by all its keepers: what is approved, what is held, and who is on guard."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from fumehood import store
from fumehood.dirs import Dirs, digest
from fumehood.guard.recovery import guard_folder
from fumehood.guard.refusals import Refusals
from fumehood.guard.site import Content


class Held(NamedTuple):
    """A change that awaits the user's word. `before` and `after` are contents' ids; empty for no file."""

    path: str
    before: str
    after: str
    state: str  # One of those below.
    reason: str
    time: float
    told: bool = False
    tips: Sequence[str] = ()  # For a ref: where the guard left it, and where the sandbox did.
    entries: Sequence[str] = ()  # For an index: what was staged.
    files: Mapping[str, str] = {}  # For either: the id of each content at fault, by path.
    repository: str | None = None

    @property
    def id(self) -> str:
        return digest(self.path, self.state, self.state == IN_PLACE or self.after, length=8)


SET_ASIDE, IN_PLACE, INSIDE_ONLY, COMMITTED = "set aside", "left in place", "for the sandbox only", "in a commit"
BRANCH, UNDONE, UNSTAGED = "set aside with its commits", "undone by one more commit", "unstaged"
UNCHECKED = "not checked"


class Ledger:
    def __init__(self, dirs: Dirs, root: Path) -> None:
        self.root = root
        self.folder = guard_folder(dirs, root)
        self.refusals = Refusals(self.folder)
        self.approved: dict[str, str] = {}
        self._saved: dict[str, str] = {}
        self._version: object = None

    def locked(self) -> AbstractContextManager[None]:
        return store.locked(self.folder / "lock")

    def keep(self, content: Content | None, *, durable: bool = False) -> str:
        if content is None:
            return ""
        if durable or self.content(content.id) is None:
            store.write_atomically(self.folder / "contents" / content.id, content.data, durable=durable)
        return content.id

    def content(self, name: str | None) -> Content | None:
        if name:
            kind, mode, _ = name.split("-")
            with suppress(FileNotFoundError):
                found = Content(kind, (self.folder / "contents" / name).read_bytes(), int(mode, 8))
                return found if found.id == name else None
        return None

    def approved_content(self, path: str) -> Content | None:
        return self.content(self.approved.get(path))

    def _version_now(self) -> object:
        with suppress(FileNotFoundError):
            status = (self.folder / "approved.json").stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    def load(self) -> None:
        if (version := self._version_now()) != self._version:
            self._saved = store.load(self.folder / "approved.json").get("files", {})
            self.approved, self._version = dict(self._saved), version

    def save(self) -> None:
        if self.approved != self._saved:
            store.save(self.folder / "approved.json", {"files": self.approved})
            self._saved, self._version = dict(self.approved), self._version_now()

    def approve(self, path: str, content: Content | None) -> None:
        if content is None:
            self.approved.pop(path, None)
        elif self.approved.get(path) != content.id:
            self.approved[path] = self.keep(content)

    def hold(self, path: str, before: Content | None, after: Content, state: str, reason: str, **more: Any) -> None:
        held = Held(path, self.keep(before), self.keep(after, durable=True), state, reason, time.time(), **more)
        if state == IN_PLACE and (earlier := store.load(self._record(held))):
            held = held._replace(before=earlier["before"])
        if held.before == held.after and state == IN_PLACE:
            self.release(held)
        else:
            self.update(held)

    def _record(self, held: Held) -> Path:
        return self.folder / "held" / f"{held.id}.json"

    def update(self, held: Held) -> None:
        store.save(self._record(held), held._asdict())
        if not held.told:
            (self.folder / "news").touch()

    def release(self, held: Held) -> None:
        self._record(held).unlink(missing_ok=True)

    def held(self) -> list[Held]:
        records = (store.load(path) for path in (self.folder / "held").glob("*.json"))
        return sorted((Held(**record) for record in records if record), key=lambda held: held.time)

    def news(self) -> list[Held]:
        """What the user has not been told of. Asking counts as telling."""
        if not (self.folder / "news").exists():
            return []
        with self.locked():
            found = [held for held in self.held() if not held.told]
            for held in found:
                store.save(self._record(held), held._replace(told=True)._asdict(), durable=False)
            (self.folder / "news").unlink(missing_ok=True)
        return found

    def tidy(self) -> None:
        """Drop the contents that nothing refers to."""
        wanted = {*self.approved.values(), *(name for held in self.held() for name in (held.before, held.after))}
        for path in (self.folder / "contents").glob("*"):
            if path.name not in wanted:
                path.unlink()

    def take_post(self) -> BinaryIO:
        """A locked file says that a sandbox is at work. One that has lost its lock says that its guard died."""
        if not (record := self.folder.parent / "project.json").exists():
            store.save(record, {"path": str(self.root)})
        post = store.try_lock(self.folder / "posts" / os.urandom(8).hex(), wait=True)
        assert post
        return post

    def posts(self) -> Iterator[tuple[Path, bool]]:
        """Each post, and whether it was abandoned."""
        with suppress(FileNotFoundError):
            for path in list((self.folder / "posts").iterdir()):
                if lock := store.try_lock(path):
                    lock.close()
                yield path, lock is not None
