"""Takes each repository in a guarded folder through its checks: objects, then refs, then indexes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fumehood.errors import FumehoodError
from fumehood.guard import forgeries
from fumehood.guard.commits import Screening
from fumehood.guard.ledger import UNCHECKED
from fumehood.guard.refs import checkouts
from fumehood.guard.site import Content, join
from fumehood.guard.staging import Index, forget_all_but
from fumehood.repository import named_in

if TYPE_CHECKING:
    from fumehood.guard.guard import Guard

_TOP = ("", ".git")


def _screened(guard: "Guard") -> dict[str, str]:
    """Each git folder, and the top of its working tree. A nested one that a sandbox made has nothing of the user's."""
    root, folders = guard.site.root, dict.fromkeys(_TOP, "")
    if nested := guard.history.hosts_repositories().difference(_TOP):
        for top in guard.survey.checkouts:
            folder = os.path.relpath(named_in(root / top / ".git", "gitdir: ") or root / top / ".git", root)
            folders |= {folder: top} if folder in nested else {}
    known = guard.survey.places.git_folders if guard.programs.find("git") else ()
    return {
        folder: top for folder, top in folders.items() if folder in known and guard.site.stat(join(folder, "objects"))
    }


@contextmanager
def _or_reported(guard: "Guard", folder: str) -> Iterator[None]:
    """A damaged repository must neither pass in silence nor stop every launch."""
    try:
        yield
    except (FumehoodError, OSError) as error:
        reason = "the guard could not read or change this repository, so look before you check anything out"
        guard.ledger.hold(folder or ".", None, Content("file", os.fsencode(str(error))), UNCHECKED, reason)


def adopt(guard: "Guard") -> None:
    """No sandbox is at work, so whatever has changed is the user's."""
    if moved := guard.survey.git_files.moved:
        guard.history.note(moved, by_host=True, settled=True)
        guard.ledger.refusals.remove(guard.ledger.approved)
        for folder in moved.intersection(_TOP):
            guard.worktrees.note(folder, by_host=True)
        places = [(folder, checkout) for folder in _screened(guard) for checkout in checkouts(guard.site, folder)]
        indexes = [Index(guard.history, *place) for place in places]
        forget_all_but(guard.history, indexes)
        for index in indexes:
            index.adopt()
        moved.clear()


def judge(guard: "Guard", checkout: "Guard", *, final: bool) -> None:
    """The two guards differ for a linked worktree. `final`: no sandbox is at work any more, so refs may move."""
    files, tops = guard.survey.git_files, _screened(guard)
    for folder in tops:
        with _or_reported(guard, folder):
            forgeries.screen(guard, folder, files.objects(guard.site, folder))
    for folder in files.moved.intersection(_TOP):
        guard.worktrees.note(folder, by_host=False)
    screenings = {folder: Screening(guard, checkout, folder, tops[folder]) for folder in tops.keys() & files.moved}
    for folder, screening in screenings.items() if final else ():
        for step in screening.steps():
            with _or_reported(guard, folder):
                step()
    for folder, tips in guard.history.note(files.moved, by_host=False, settled=final).items() if files.moved else ():
        if folder in screenings:
            screenings[folder].report(tips)
    if final:
        files.moved.clear()
