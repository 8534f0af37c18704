"""Reads and moves the refs of a repository that a sandbox can write."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from fumehood.errors import FumehoodError
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.site import LARGEST, Content, Site, join
from fumehood.programs import Programs

KEPT = "refs/fumehood/set-aside/"
_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_NAME = re.compile(r"((?!@\{)[^\0- ~^:])+")  # Git would take any other for an expression.
_MOST_SYMBOLIC_STEPS = 3  # Each halves a chain, and git follows none longer than five.
_HOLDERS = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")
_LIST_SECONDS = 60


def _text(site: Site, path: str) -> str:
    with suppress(OSError), site.open(path) as file:
        return os.fsdecode(file.read(8 * LARGEST))
    return ""


def written(site: Site, git_folder: str) -> dict[str, str]:
    """Those that are in files as git writes them, read without starting git. HEAD comes first."""
    packed = (line.partition(" ") for line in _text(site, join(git_folder, "packed-refs")).split("\n"))
    found = {"HEAD": ""} | {name: target for target, _, name in packed}
    for path in (join(git_folder, "HEAD"), *(path for path, _ in site.files(join(git_folder, "refs")))):
        found[path[len(git_folder) :].lstrip("/")] = _text(site, path).strip()
    for _ in range(_MOST_SYMBOLIC_STEPS):
        found |= {name: found.get(target[5:], "") for name, target in found.items() if target.startswith("ref: ")}
    return {name: target for name, target in found.items() if _ID.fullmatch(target)}


def checkouts(site: Site, git_folder: str) -> list[str]:
    """Where each working tree has its HEAD and index, within the git folder."""
    return ["", *(f"worktrees/{name}" for name in site.names(join(git_folder, "worktrees")))]


class Refs:
    """This git reads the repository's config. With no hooks and no transport, that can make it run nothing."""

    def __init__(self, programs: Programs, site: Site, folder: str) -> None:
        self._site, self._folder = site, folder
        self._git = PlainGit(programs, site.root / folder, GIT_ALLOW_PROTOCOL="")

    def checked_out(self) -> Iterator[str]:
        for checkout in checkouts(self._site, self._folder):
            yield (head := join(checkout, "HEAD"))
            with suppress(FumehoodError):
                yield from os.fsdecode(self._git.run("symbolic-ref", head, timeout=_LIST_SECONDS)).split("\n")[:1]
            for holder in _HOLDERS:
                yield _text(self._site, join(self._folder, join(checkout, holder))).strip().removeprefix("ref: ")

    def _looked_up(self, names: list[str]) -> dict[str, str]:
        asked = os.fsencode("".join(f"{name}\n" for name in names))
        try:
            tips = self._git.run("cat-file", "--batch-check=%(objectname)", input=asked, timeout=_LIST_SECONDS)
            found = dict(zip(names, os.fsdecode(tips).split("\n"), strict=False))
        except FumehoodError:  # What stops git here need not stop it in a linked worktree.
            found = written(self._site, self._folder)
        return {name: found[name] for name in names if _ID.fullmatch(found.get(name, ""))}

    def tip(self, name: str) -> str:
        return self._looked_up([name]).get(name, "")

    def resolved(self) -> dict[str, str]:
        """Each as git looks it up, however it is spelt or stored. Those that may stand for another come last."""
        symbolic = dict.fromkeys(written(self._site, self._folder), False)
        with suppress(FumehoodError):
            listing = self._git.run("for-each-ref", "--format=%(refname) %(symref)", timeout=_LIST_SECONDS)
            symbolic |= {row.partition(" ")[0]: not row.endswith(" ") for row in os.fsdecode(listing).split("\n")}
        symbolic |= {join(checkout, "HEAD"): True for checkout in checkouts(self._site, self._folder)}
        return self._looked_up(sorted(filter(_NAME.fullmatch, symbolic), key=symbolic.__getitem__))

    def move(self, name: str, now: str | None, to: str) -> None:
        """Only if it is still at `now`, unless that is None. Either may be empty, for no such ref."""
        words = (name, to) if to else ("-d", name)
        self._git.run("update-ref", "--no-deref", *words, *(() if now is None else (now,)))

    def force(self, name: str, now: str, to: str) -> None:
        """A lock that the sandbox left behind stops git from moving a ref, and not from checking it out."""
        try:
            self.move(name, now, to)
        except FumehoodError:
            # Zeros hide a ref that is packed.
            loose = Content("file", f"{to or '0' * len(now)}\n".encode())
            for content in (loose,) if to else (None, loose):
                if self.tip(name) == now:
                    self._site.put(join(self._folder, name), content)
            if self.tip(name) == now:
                raise

    def forget_previous(self) -> None:
        """Has `git checkout -` stay where it is."""
        head, path = self.tip("HEAD"), join(self._folder, "logs/HEAD")
        name = _text(self._site, join(self._folder, "HEAD")).strip().removeprefix("ref: refs/heads/")
        entry = f"{head} {head} fumehood <> {int(time.time())} +0000\tcheckout: moving from {name} to {name}\n"
        self._site.put(path, Content("file", os.fsencode(_text(self._site, path) + entry)))
