"""Brings a copy's work to the project. Nothing that the guard would set aside gets there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fumehood.errors import FumehoodError, UsageError
from fumehood.guard import commits, history
from fumehood.guard.checkout import Checkout
from fumehood.guard.copying import Copy, Work
from fumehood.guard.guard import Guard
from fumehood.guard.ledger import SET_ASIDE
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.rounds import on_guard
from fumehood.guard.site import Site
from fumehood.repository import GIT_SECONDS


@contextmanager
def _screened(copy: Copy, guard: Guard, before: str, after: str) -> Iterator[str]:
    """Yields the tree without the changes that need review, and holds those if the block ends well."""
    git = copy.git
    held = commits.objections(guard, git, history.changes(git, before, after))
    undone = b"".join(os.fsencode(f"{change.old_mode} {change.old_blob}\t{change.path}\0") for change, _, _ in held)
    index = {"GIT_INDEX_FILE": str(copy.folder / "git/screened")}
    if held:
        git.run("read-tree", after, env=index)
        git.run("update-index", "-z", "--index-info", input=undone, env=index)
    yield git.line("write-tree", "--missing-ok", env=index) if held else after
    with guard.ledger.locked():
        for change, content, kind in held:
            guard.ledger.hold(change.path, guard.site.read(change.path), content, SET_ASIDE, kind.value)


def to_working_tree(copy: Copy, work: Work) -> None:
    """All or nothing. Git refuses a path that lies in `.git` or beyond a link."""
    project, base = copy.context.project, copy.record["base"]
    with on_guard(copy.context, project) as guard, _screened(copy, guard, base, work.tree) as tree:
        if patch := copy.git.run("diff-tree", "-p", "--binary", "--no-renames", "--ignore-submodules", base, tree):
            try:
                copy.git_for(project).run("apply", "--whitespace=nowarn", input=patch)
            except FumehoodError as error:
                problem = f"the copy's work conflicts with the project, so nothing was changed\n{error.problem}"
                raise FumehoodError(problem, f"run `fumehood copy apply {copy.name} --branch`, and merge") from None
    copy.update(base=work.tree, applied_head=work.head)


def _commit(copy: Copy, tree: str, parent: str, message: str) -> str:
    if parent and copy.git.line("rev-parse", f"{parent}^{{tree}}") == tree:
        return parent
    identity: dict[str, str] = {}
    for field, fallback in (("name", "fumehood"), ("email", "fumehood@localhost")):
        given = copy.context.programs.run(["git", "config", f"user.{field}"], timeout=GIT_SECONDS).stdout.strip()
        identity |= {f"GIT_{role}_{field.upper()}": given or fallback for role in ("AUTHOR", "COMMITTER")}
    return copy.git.line("commit-tree", tree, *(("-p", parent) if parent else ()), "-m", message, env=identity)


def to_branch(copy: Copy, work: Work, branch: str) -> None:
    context, ref = copy.context, f"refs/heads/{branch}"
    if (checkout := Checkout.at(context, context.project)) is None:
        raise UsageError("the project is not a git repository, so it cannot take a branch", "leave out --branch")
    try:
        copy.git.run("check-ref-format", ref)
    except FumehoodError:
        raise UsageError(f"{branch} cannot be a branch's name", "choose another") from None
    if ref in history.refs(Site(checkout.common), ""):
        raise UsageError(f"the branch {branch} exists", "name a new one: --branch NAME")
    start = copy.record["refs"].get("HEAD") or copy.git.line("mktree")
    with on_guard(context, context.project) as guard, _screened(copy, guard, start, work.tree) as tree:
        tip = _commit(copy, work.tree, work.head, f"Add the uncommitted work of the copy {copy.name}")
        tip = _commit(copy, tree, tip, "Leave out what awaits `fumehood review`")
        PlainGit(context.programs, checkout.common).fetch(copy.offering(tip), f"refs/heads/work:{ref}")
        with guard.ledger.locked():  # These commits are not the host's, and have been screened.
            (guard.shared or guard).history.note((guard.shared or guard).survey.places.git_folders, by_host=False)
    copy.update(branched=work.tree, applied_head=work.head)
