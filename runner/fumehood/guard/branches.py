"""Sets a branch aside, and brings it back. It goes to where it was, and a ref of ours keeps its commits."""

from collections.abc import Iterator
from contextlib import suppress

from fumehood.errors import FumehoodError, UsageError
from fumehood.guard.history import KEPT, History
from fumehood.guard.ledger import Held, Ledger
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.site import Site, join
from fumehood.programs import Programs

_HOLDERS = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")


def checked_out(site: Site, folder: str) -> Iterator[str]:
    linked = join(folder, "worktrees")
    for checkout in (folder, *(join(linked, name) for name in site.names(linked))):
        for holder in filter(None, (site.read(join(checkout, name)) for name in _HOLDERS)):
            yield holder.text.strip().removeprefix("ref: ")


def _move(git: PlainGit, name: str, now: str, to: str) -> None:
    """Only if it is still at `now`. Either may be empty, for no such ref."""
    git.run("update-ref", "--no-deref", *((name, to, now) if to else ("-d", name, now)))


def set_aside(git: PlainGit, name: str, old: str, tip: str) -> None:
    git.run("update-ref", "--no-deref", KEPT + tip, tip)
    _move(git, name, tip, old)


def _located(held: Held) -> tuple[str, str]:
    """The git folder, and the ref's name."""
    folder, _, name = held.path.partition("refs/")
    return folder.rstrip("/"), f"refs/{name}"


def restore(programs: Programs, ledger: Ledger, held: Held) -> None:
    (folder, name), (old, tip) = _located(held), held.tips
    try:
        _move(PlainGit(programs, ledger.root / folder), name, old, tip)
    except FumehoodError:
        hint = f"run `git branch NEW-NAME {tip[:12]}`, and discard this"
        raise UsageError(f"{name} has changed since it was set aside", hint) from None
    History(Site(ledger.root), ledger.folder, programs).vouch(folder, name, tip)


def let_go(programs: Programs, ledger: Ledger, held: Held) -> None:
    """Once the user has answered, the commits need keeping no longer."""
    if not any(other.tips[1:] == held.tips[1:] for other in ledger.held()):
        with suppress(FumehoodError):
            git = PlainGit(programs, ledger.root / _located(held)[0])
            git.run("update-ref", "--no-deref", "-d", KEPT + held.tips[1])
