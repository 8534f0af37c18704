"""Takes what is unreviewed off the end of a ref, and brings it back. A ref of ours keeps the commits meanwhile."""

import os
from collections.abc import Iterable
from contextlib import suppress

from fumehood.errors import FumehoodError, UsageError
from fumehood.guard import trees
from fumehood.guard.history import History
from fumehood.guard.ledger import UNDONE, Held, Ledger
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.refs import KEPT, Refs
from fumehood.guard.site import Site
from fumehood.programs import Programs

_MESSAGE = "Leave out what awaits `fumehood review`\n\nAccepting it there removes this commit."


def undoing(git: PlainGit, tip: str, changes: Iterable[trees.Change]) -> str:
    """A commit on top of the tip, without these changes."""
    return git.commit(trees.without(git, tip, changes), tip, _MESSAGE)


def set_aside(refs: Refs, name: str, tip: str, to: str) -> None:
    with suppress(FumehoodError):  # Even with no ref, git keeps commits for two weeks.
        refs.move(KEPT + tip, None, tip)
    refs.force(name, tip, to)


def _refs(programs: Programs, ledger: Ledger, held: Held) -> tuple[Refs, str, str]:
    """With the git folder, and the ref's name."""
    folder = held.path.partition("refs/")[0].rstrip("/") if held.repository is None else held.repository
    return Refs(programs, Site(ledger.root), folder), folder, os.path.relpath(held.path, folder or ".")


def restore(programs: Programs, ledger: Ledger, held: Held) -> None:
    (refs, folder, name), (left_at, tip) = _refs(programs, ledger, held), held.tips
    mend = f"git revert {left_at[:12]}" if held.state == UNDONE else f"git branch NEW-NAME {tip[:12]}"
    hint, now = f"run `{mend}`, and discard this", refs.resolved()
    if held.state == UNDONE and any(at == left_at and other.startswith("refs/remotes/") for other, at in now.items()):
        raise UsageError(f"{name} has been pushed since", hint)
    try:
        if now.get(name) != tip:  # A fetch may have brought it back.
            refs.move(name, left_at, tip)
    except FumehoodError:
        raise UsageError(f"{name} has changed since it was set aside", hint) from None
    History(Site(ledger.root), ledger.folder, programs).vouch(folder, name, tip)


def let_go(programs: Programs, ledger: Ledger, held: Held) -> None:
    """Once the user has answered, the commits need keeping no longer."""
    if not any(other.tips[1:] == held.tips[1:] for other in ledger.held()):
        with suppress(FumehoodError):
            _refs(programs, ledger, held)[0].move(KEPT + held.tips[1], None, "")
