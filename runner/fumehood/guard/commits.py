"""Judges what a session committed, since a checkout would put it in place and a hook could run at once.

A branch with an unreviewed file is set aside. One that is checked out is only reported: its files are guarded in the
working tree, where `git status` shows the difference, and a `git pull` must not undo the user's branch.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from fumehood.errors import FumehoodError
from fumehood.guard import branches, history
from fumehood.guard.history import Change
from fumehood.guard.ledger import BRANCH, COMMITTED
from fumehood.guard.places import Kind
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.site import Content, join

if TYPE_CHECKING:
    from fumehood.guard.guard import Guard

_TOP_REPOSITORY = ("", ".git")
_BRANCHES, _REPLACEMENTS = "refs/heads/", "refs/replace/"
_COMPARE_SECONDS = 10


def objections(guard: "Guard", git: PlainGit, changes: Iterable[Change]) -> list[tuple[Change, Content, Kind]]:
    guarded = (change for change in changes if guard.survey.places.kind(change.path))
    read = ((change, history.read_blob(git, change.mode, change.blob)) for change in guarded)
    return [(change, content, kind) for change, content in read if (kind := guard.objection(change.path, content))]


def _listing(files: Mapping[str, Content | None], *heading: str) -> Content:
    """The files as one text, for `review` to compare."""
    parts = [f"==> {path} <==\n{content.text if content else ''}".removesuffix("\n") for path, content in files.items()]
    return Content("file", os.fsencode("\n".join([*heading, *parts])))


def _against(checkout: "Guard", git: PlainGit, name: str, base: str, tip: str) -> tuple[str, dict[str, Content]]:
    """Why the ref may not stay, if there is a reason, and the files at fault."""
    if name.startswith(_REPLACEMENTS):
        return "git would check out something else in place of what you know", {}
    try:
        found = objections(checkout, git, history.changes(git, base, tip, _COMPARE_SECONDS))
    except FumehoodError:
        return "its files could not be read", {}
    reason = f"checking it out would put {found[0][0].path} in place, and {found[0][2].value}" if found else ""
    return reason, {change.path: content for change, content, _ in found}


def _screen_branches(repository: "Guard", checkout: "Guard", folder: str) -> None:
    site, before = repository.site, repository.history.settled_refs(folder)
    in_use = set(branches.checked_out(site, folder))
    for name, tip in history.refs(site, folder).items():
        old = before.get(name, "")
        if tip == old or name in in_use or not name.startswith((_BRANCHES, _REPLACEMENTS)):
            continue
        reader = repository.history.git([folder], len(tip))
        reason, files = _against(checkout, reader, name, old or before.get("HEAD", ""), tip)
        if reason:
            with suppress(FumehoodError):  # One that git cannot move is reported, like a checked-out one.
                branches.set_aside(PlainGit(repository.programs, site.root / folder), name, old, tip)
                approved = _listing({path: checkout.ledger.approved_content(path) for path in files})
                planted = _listing(files, f"commit {tip}")
                repository.ledger.hold(join(folder, name), approved, planted, BRANCH, reason, (old, tip))


def _report(repository: "Guard", checkout: "Guard", folder: str, tips: list[str]) -> None:
    for commit, path, content in repository.history.committed(folder, tips, checkout.survey.places.kind):
        if kind := checkout.objection(path, content):
            reason = f"{kind.value}, and checking out {commit[:12]} would put it in place"
            checkout.ledger.hold(path, checkout.ledger.approved_content(path), content, COMMITTED, reason)


def judge(repository: "Guard", checkout: "Guard", *, final: bool) -> None:
    """The two guards differ for a linked worktree. `final`: no sandbox is at work any more."""
    folders = sorted(repository.survey.places.git_folders)
    for folder in folders:
        if final and folder in _TOP_REPOSITORY:
            _screen_branches(repository, checkout, folder)
    for folder, tips in repository.history.note(folders, by_host=False, settled=final).items():
        if folder in _TOP_REPOSITORY:
            _report(repository, checkout, folder, tips)
