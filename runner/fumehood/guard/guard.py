"""Guards one folder. While any sandbox is at work in it every change is suspect; at other times it is the user's."""

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from fumehood.context import Context
from fumehood.errors import SandboxError
from fumehood.guard import repositories
from fumehood.guard.history import History
from fumehood.guard.ledger import IN_PLACE, INSIDE_ONLY, SET_ASIDE, Ledger
from fumehood.guard.places import Kind, Places, Rules
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.references import References
from fumehood.guard.site import Content, Site, join, read_open
from fumehood.guard.survey import Survey
from fumehood.guard.verdicts import Verdicts, added_permissions
from fumehood.guard.worktrees import Worktrees
from fumehood.repository import GIT_SECONDS

_ORDER = {kind: rank for rank, kind in enumerate(Kind)}
_GITS_OWN = (Kind.CONFIG, Kind.POINTER, Kind.ALTERNATES, Kind.COMMON)
_OPERATIONS = ("index.lock", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
# Editors run git by themselves, so what git runs cannot wait for an operation that may never end.
_HOOKS_WAIT_SECONDS = 5
_MOST_REPEATS, _REPEAT_SECONDS, _MOST_HELD = 30, 10, 1000
_MOST_LINGERING = 64


def _users_hooks_folders(context: Context) -> tuple[tuple[str, str], ...]:
    """A relative `core.hooksPath` in the user's own config names a folder in every project."""
    if not context.programs.find("git"):
        return ()
    asked = context.programs.run(["git", "config", "-z", "--get-all", "core.hooksPath"], timeout=GIT_SECONDS)
    return tuple(("core.hookspath", value) for value in asked.stdout.split("\0")[:-1])


class Guard:
    """For one thread at a time."""

    def __init__(self, context: Context, root: Path, shared: "Guard | None" = None) -> None:
        """`shared` guards the repository, if the root is a linked worktree."""
        self.site = Site(root)
        self.programs = context.programs
        self.ledger = Ledger(context.dirs, root)
        self.survey = Survey(self.site)
        self.history = History(self.site, self.ledger.folder, context.programs)
        self.worktrees = Worktrees(context.dirs, self.site, self.ledger.folder)
        self.keep_permissions: Callable[[list[str]], None] | None = None
        self.post: BinaryIO | None = None
        self.waiting: dict[str, float] = {}
        git = PlainGit(context.programs)
        self._references = References(root, context.dirs.home, git)
        self._verdicts = Verdicts(root, git, self._references, context.dirs.data, shared.site.root if shared else None)
        self._users_config = _users_hooks_folders(context)
        self.shared = shared
        self._checkout: Guard | None = None
        if shared:
            shared._checkout = self
        self._rules_from: object = None
        self._lingering: list[tuple[BinaryIO, str, Content | None, Content, str]] = []
        self._repeats: Counter[tuple[str, int]] = Counter()
        self._failures: dict[str, OSError] = {}

    def _rules(self) -> Rules:
        checkouts = self.survey.checkouts | {""}
        found: list[tuple[str | None, Kind | str]] = [*self._references.in_config(self._users_config, "", checkouts)]
        for guard in (self, self.shared) if self.shared else (self,):
            for path, name in list(guard.ledger.approved.items()):
                kind = guard.survey.places.kind(path)
                may_point = kind is not Kind.OPENED or name.startswith("link")
                if kind and may_point and (content := guard.ledger.content(name)):
                    place = path if guard is self else str(guard.site.root / path)
                    checkout = self.survey.checkout_of(path) if guard is self else ""
                    found += self._references.of(place, kind, content, checkout, checkouts)
        rules: Rules = {}
        for target, meaning in found:
            if target is not None:
                rules.setdefault(target, set()).add(meaning)
        return rules

    def follow_references(self) -> bool:
        """Guard what the approved files point at. Returns whether there is more to look at."""
        basis = (
            dict(self.ledger.approved),
            set(self.survey.checkouts),
            self.shared and dict(self.shared.ledger.approved),
        )
        if basis == self._rules_from:
            return False
        self._rules_from = basis
        if grew := self.survey.follow(self._rules()):
            self._rules_from = None  # A file that was just reached may point further.
        return grew

    def _adopt(self) -> None:
        while True:
            for path in self.survey.touched:
                self.ledger.approve(path, content := self.site.read(path))
                if content is None:
                    self.survey.guarded.discard(path)
            self.survey.touched.clear()
            if not self.follow_references():
                break
        for path in self.ledger.approved.keys() - self.survey.guarded:
            del self.ledger.approved[path]
        repositories.adopt(self)

    def _in_git_operation(self, signs: tuple[str, ...] = _OPERATIONS) -> bool:
        here = (self.site.stat(join(folder, sign)) for folder in self.survey.places.git_folders for sign in signs)
        return any(here) or bool(self.shared and self.shared._in_git_operation(signs))

    def _can_wait(self, path: str, kind: Kind, new: Content) -> bool:
        if kind is Kind.SEQUENCE or (new.is_plain and not new.data):  # An empty file is about to be written.
            return True
        if kind in _GITS_OWN or (kind is Kind.HOOK and self.survey.places.in_git_folder(path)):
            return False
        if kind in (Kind.HOOK, Kind.SCRIPT, Kind.WAY):
            waited = time.monotonic() - self.waiting.get(path, time.monotonic())
            return waited < _HOOKS_WAIT_SECONDS and self._in_git_operation()
        return self._in_git_operation()

    def _host_had(self, path: str, kind: Kind, new: Content) -> bool:
        if kind in (Kind.POINTER, Kind.COMMON, Kind.SEQUENCE) or self.survey.places.in_git_folder(path):
            return False
        name = path[len(self.survey.checkout_of(path)) :].lstrip("/")
        if name != path and self.ledger.approved.get(name) == new.id:  # Copied into a new worktree.
            return True
        repository = self.shared or self
        guarded_everywhere = kind is Kind.HOOK or Places().kind(name) is kind  # And not for a setting of this checkout.
        if guarded_everywhere and repository.worktrees.hold(self.site.root, name, new):
            return True
        if repository.ledger.refusals.holds_any(dict.fromkeys((path, name), new.id)):
            return False
        return self.history.had(name, new) or bool(self.shared and self.shared.history.had(name, new))

    def objection(self, path: str, new: Content) -> Kind | None:
        """Why the path may not hold this unreviewed."""
        kind, old = self.survey.places.kind(path), self.ledger.approved_content(path)
        if kind in (None, Kind.OPENED) or (old and old.data == new.data and old.kind == new.kind):
            return None
        assert kind
        return None if self._verdicts.allowed(path, kind, old, new) == new or self._host_had(path, kind, new) else kind

    def _judge(self, path: str, final: bool) -> bool:
        """False if it has to wait. Removing a file runs nothing, and its approved content stays on record."""
        new, kind = self.site.read(path), self.survey.places.kind(path)
        if new is None or kind is None or new.id == self.ledger.approved.get(path):
            return True
        old = self.ledger.approved_content(path)
        if not final and new.is_plain and not new.data:
            return False
        only_mode = old and (old.kind, old.data) == (new.kind, new.data)
        allowed = new if only_mode else self._verdicts.allowed(path, kind, old, new)
        if allowed != new and not final and self._can_wait(path, kind, new):
            return False
        if allowed == new or self._host_had(path, kind, new):
            self.ledger.approve(path, new)
        elif kind is Kind.OPENED:
            self.ledger.hold(path, old, new, IN_PLACE, kind.value)
            self.ledger.approve(path, new)
        else:
            self._set_aside(path, kind, None if allowed and allowed.kind == "odd" else allowed, new)
        return True

    def _set_aside(self, path: str, kind: Kind, allowed: Content | None, new: Content) -> None:
        self._repeats[path, int(time.monotonic() / _REPEAT_SECONDS)] += 1
        with suppress(FileNotFoundError), self.site.displace(path, allowed) as aside:
            taken = (self.site.read(aside) if aside else None) or new
            state, reason = SET_ASIDE, kind.value
            if taken.stays_aside:
                reason += f"; it could not be stored, and is now {aside}"
            rules = added_permissions(allowed, taken) if path.endswith(".claude/settings.local.json") else []
            if rules and self.keep_permissions:
                self.keep_permissions(rules)
                state, reason = INSIDE_ONLY, 'it holds "always allow" answers'
            if aside and taken.is_plain:
                with suppress(OSError):
                    self._lingering.append((self.site.open(aside), path, allowed, taken, reason))
            self.ledger.hold(path, allowed, taken, state, reason)
        if allowed:
            self.ledger.approve(path, allowed)

    def _catch_late_writes(self, final: bool) -> None:
        """A program that had a file open when it was set aside goes on writing to it."""
        for index, (file, path, before, taken, reason) in enumerate(self._lingering):
            if (now := read_open(file.fileno())) != taken:
                self.ledger.hold(path, before, now, SET_ASIDE, reason)
                self._lingering[index] = (file, path, before, now, reason)
        while len(self._lingering) > (0 if final else _MOST_LINGERING):
            self._lingering.pop(0)[0].close()

    def _judge_all(self, final: bool) -> None:
        self.follow_references()
        waiting: dict[str, float] = {}
        self.survey.touched.update(self.waiting)
        while self.survey.touched:
            kinds = {path: self.survey.places.kind(path) or Kind.OPENED for path in self.survey.touched}
            self.survey.touched.clear()
            for path in sorted(kinds, key=lambda path: _ORDER[kinds[path]]):
                try:
                    self._failures.pop(path, None)
                    if not self._judge(path, final):
                        waiting[path] = self.waiting.get(path, time.monotonic())
                except OSError as error:
                    self._failures[path] = error
                    waiting[path] = time.monotonic()
            self.follow_references()
        self.waiting = waiting
        self._catch_late_writes(final)

    def _complain(self) -> None:
        for path, error in self._failures.items():
            problem = f"the guard could not set aside {self.site.root / path}: {error.strerror}"
            raise SandboxError(problem, "look at that file before you run git or Claude Code here")
        if self._repeats.total() > _MOST_HELD or max(self._repeats.values(), default=0) > _MOST_REPEATS:
            path = self._repeats.most_common(1)[0][0][0]
            self._repeats.clear()
            raise SandboxError(
                f"the sandbox was stopped, as it kept planting files such as {path}", "run `fumehood review`"
            )

    def _is_alone(self) -> bool:
        return all(abandoned or (self.post and str(path) == self.post.name) for path, abandoned in self.ledger.posts())

    def begin(self) -> None:
        """Before a sandbox can write. Finishes the work of a guard that died."""
        with self.ledger.locked():
            self.survey.refresh()
            self.ledger.load()
            posts = dict(self.ledger.posts())
            unwatched = (path.stat().st_ctime_ns for path, abandoned in posts.items() if abandoned)
            self.survey.git_files.restart(min(unwatched, default=None))
            if posts:
                self._judge_all(final=all(posts.values()))
                repositories.judge(self, self._checkout or self, final=all(posts.values()))
            else:
                self._adopt()
            self.ledger.save()
            self._complain()
            self.post = self.ledger.take_post()
            for path in (path for path, abandoned in posts.items() if abandoned):
                path.unlink()

    def check(self, *, last: bool = False) -> None:
        """`last`: this sandbox's sessions are over, so no git operation of its own is worth waiting for."""
        self.survey.refresh()
        if self.post and (self.survey.touched or self.waiting or self._lingering or self._rules_are_stale()):
            with self.ledger.locked():
                self.ledger.load()
                self._judge_all(final=last and self._is_alone())
                self.ledger.save()
            self._complain()
        git_files = self.survey.git_files
        if self.post and last and (git_files.stirred or git_files.moved):
            with self.ledger.locked():
                repositories.judge(self, self._checkout or self, final=self._is_alone())

    def _rules_are_stale(self) -> bool:
        return not isinstance(self._rules_from, tuple) or self._rules_from[1] != self.survey.checkouts

    def look_again(self) -> None:
        """A write through a memory mapping raises no event."""
        places = self.survey.places
        self.survey.touched.update(path for path in self.survey.guarded if places.kind(path) is not Kind.OPENED)

    def end(self) -> None:
        """Once the sandbox can write no more. After a failure the post stays, for the next command to find."""
        if post := self.post:
            try:
                if not self.survey.watcher.prompt:
                    self.look_again()
                    self.survey.git_files.stirred = True
                self.check(last=True)
                with self.ledger.locked():
                    os.unlink(post.name)
            finally:
                post.close()
                self.post = None
                self._repeats.clear()
