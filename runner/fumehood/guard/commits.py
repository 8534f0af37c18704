"""Judges what a session committed or staged, since a checkout would put it in place and a hook could run at once.

A ref that ends at an unreviewed file goes back to where it was. A branch that is checked out keeps the session's work,
and gets one more commit, which leaves the file out.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from fumehood.errors import FumehoodError
from fumehood.guard import branches, trees
from fumehood.guard.ledger import BRANCH, COMMITTED, UNDONE, UNSTAGED
from fumehood.guard.places import Kind
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.refs import KEPT, Refs, checkouts
from fumehood.guard.site import Content, join
from fumehood.guard.staging import Index
from fumehood.guard.trees import Change

if TYPE_CHECKING:
    from fumehood.guard.guard import Guard

_UNSCREENED = (KEPT, "refs/stash")  # Moving the stash's ref would scramble its list.
_REPLACEMENTS = "refs/replace/"
_REPLACES = "git would check out something else in place of what you know"
_COMPARE_SECONDS = 60


class Objection(NamedTuple):
    change: Change
    path: str  # In the guarded folder.
    content: Content
    kind: Kind


class Judge:
    """For the files of one repository, whose working tree starts at `top`."""

    def __init__(self, guard: "Guard", git: PlainGit, top: str = "") -> None:
        self._guard, self._git, self._top = guard, git, top
        self._seen: dict[tuple[str, str, str], tuple[Content, Kind | None]] = {}

    def guards(self, name: str) -> bool:
        return self._guard.survey.places.kind(join(self._top, name)) is not None

    def objections(self, changes: Iterable[Change]) -> list[Objection]:
        found = []
        for change in changes:
            if change.mode in trees.BLOB_MODES and self.guards(change.path):
                path = join(self._top, change.path)
                if (key := (path, change.mode, change.blob)) not in self._seen:
                    content = trees.read_blob(self._git, change.mode, change.blob)
                    self._seen[key] = content, self._guard.objection(path, content)
                content, kind = self._seen[key]
                found += [Objection(change, path, content, kind)] if kind else []
        return found


def _listing(files: Mapping[str, Content | None], *heading: str) -> Content:
    """The files as one text, for `review` to compare."""
    parts = [f"==> {path} <==\n{content.text if content else ''}".removesuffix("\n") for path, content in files.items()]
    return Content("file", os.fsencode("\n".join([*heading, *parts])))


class Screening:
    def __init__(self, repository: "Guard", checkout: "Guard", folder: str, top: str) -> None:
        """The two guards differ for a linked worktree."""
        self._history, self._ledger = repository.history, repository.ledger
        self._checkout, self._folder = checkout, folder
        self._refs = Refs(repository.programs, repository.site, folder)
        self._git = repository.history.git(folder)
        self._judge = Judge(checkout, self._git, top)
        self._held: set[tuple[str, str]] = set()
        self._in_order: set[str] = set()
        self._set_aside: set[str] = set()

    def _hold(self, path: str, state: str, found: list[Objection], reason: str, *heading: str, **more: object) -> None:
        if found:
            reason = f"checking it out would put {found[0].path} in place, and {found[0].kind.value}"
        before = _listing({each.path: self._checkout.ledger.approved_content(each.path) for each in found})
        after = _listing({each.path: each.content for each in found}, *heading)
        files = {each.path: each.content.id for each in found}
        self._held |= files.items()
        self._ledger.refusals.add(files)
        self._ledger.hold(path, before, after, state, reason, repository=self._folder, files=files, **more)

    def _kind(self, name: str) -> str:
        return self._git.line("cat-file", "--batch-check=%(objecttype)", input=f"{name}^{{}}\n".encode())

    def _against(self, base: str, tip: str) -> tuple[str, list[Objection]]:
        """Why the tip may not stay: for a reason of its own, or for these files."""
        for before in (base, ""):  # The base may have been pruned.
            with suppress(FumehoodError):
                return "", self._judge.objections(trees.changes(self._git, before, tip, _COMPARE_SECONDS))
        return "" if self._kind(tip) == "blob" else "its files could not be read", []

    def _screen_ref(self, name: str, tip: str, old: str, base: str, in_use: bool) -> None:
        reason, found = (_REPLACES, []) if name.startswith(_REPLACEMENTS) else self._against(base, tip)
        if not (reason or found):
            self._in_order.add(tip)
            return
        state, to = BRANCH, base if in_use else old
        if in_use and found:
            with suppress(FumehoodError):
                state, to = UNDONE, branches.undoing(self._git, tip, (each.change for each in found))
        if not (to or name.startswith("refs/")):
            raise FumehoodError(f"{name} is at {tip}, and has nowhere to go back to")
        self._hold(join(self._folder, name), state, found, reason, f"commit {tip}", tips=(to, tip))
        self._in_order.add(to)
        self._set_aside.add(tip)
        branches.set_aside(self._refs, name, tip, to)

    def _screen_index(self, checkout: str) -> None:
        index = Index(self._history, self._folder, checkout)
        if found := self._judge.objections(index.staged()):
            entries = [f"{change.mode} {change.blob}\t{change.path}" for change, *_ in found]
            self._hold(index.path, UNSTAGED, found, "", entries=entries)
            index.unstage([each.change for each in found], self._refs.tip(join(checkout, "HEAD")))
        index.settle()

    def _screen_previous(self, checkout: str) -> None:
        """`git checkout -` may lead to a commit that no ref names."""
        refs = Refs(self._checkout.programs, self._history.site, join(self._folder, checkout))
        if (tip := refs.tip("@{-1}")) and tip not in self._in_order:
            found = self._against(refs.tip("HEAD"), tip)[1]
            self._report(tip, found)
            if found:
                refs.forget_previous()

    def steps(self) -> Iterator[Callable[[], None]]:
        """One for each ref and index, so that one that fails does not shield the rest."""
        settled = self._history.settled_refs(self._folder)
        before = {name: tip for name, tip in settled.items() if not name.startswith(_UNSCREENED)}
        in_use = set(self._refs.checked_out())
        self._in_order.update(before.values())
        for name, tip in self._refs.resolved().items():
            if tip in self._set_aside:  # It may stand for a ref that has just been put right.
                tip = self._refs.tip(name)
            old = before.get(name, "")
            known = tip == old if name.startswith(_REPLACEMENTS) else tip in self._in_order
            if tip and not known and not name.startswith(_UNSCREENED):
                yield partial(self._screen_ref, name, tip, old, old or before.get("HEAD", ""), name in in_use)
        for checkout in checkouts(self._history.site, self._folder):
            yield from (partial(self._screen_index, checkout), partial(self._screen_previous, checkout))

    def _report(self, commit: str, found: list[Objection]) -> None:
        for _, path, content, kind in found:
            if (path, content.id) not in self._held:
                self._held.add((path, content.id))
                ledger, reason = self._checkout.ledger, f"checking out {commit[:12]} would put it in place"
                self._ledger.refusals.add({path: content.id})
                ledger.hold(path, ledger.approved_content(path), content, COMMITTED, f"{kind.value}, and {reason}")

    def report(self, tips: list[str]) -> None:
        """What is left in earlier commits, and in the stash."""
        for commit, change in self._history.committed(self._folder, tips, self._judge.guards):
            self._report(commit, self._judge.objections([change]))
