"""Brings a copy's work to the project. Nothing that the guard would set aside gets there."""

from collections.abc import Iterator
from contextlib import contextmanager

from fumehood.errors import FumehoodError, UsageError
from fumehood.guard import refs, trees
from fumehood.guard.checkout import Checkout
from fumehood.guard.commits import Judge
from fumehood.guard.copying import Copy, Work
from fumehood.guard.guard import Guard
from fumehood.guard.ledger import SET_ASIDE
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.rounds import on_guard
from fumehood.guard.site import Site
from fumehood.repository import GIT_SECONDS

_IDENTITY = ("user.name", "user.email")


@contextmanager
def _screened(copy: Copy, guard: Guard, before: str | None, after: str) -> Iterator[str]:
    """Yields the tree without the changes that need review, and holds those if the block ends well."""
    held = Judge(guard, copy.git).objections(trees.changes(copy.git, before, after))
    yield trees.without(copy.git, after, (each.change for each in held)) if held else after
    with guard.ledger.locked():
        for _, path, content, kind in held:
            guard.ledger.hold(path, guard.site.read(path), content, SET_ASIDE, kind.value)
        (guard.shared or guard).ledger.refusals.add({each.path: each.content.id for each in held})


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
    asked = (copy.context.programs.run(["git", "config", key], timeout=GIT_SECONDS) for key in _IDENTITY)
    return copy.git.commit(tree, parent, message, *(answer.stdout.strip() for answer in asked))


def to_branch(copy: Copy, work: Work, branch: str) -> None:
    context, ref = copy.context, f"refs/heads/{branch}"
    if (checkout := Checkout.at(context, context.project)) is None:
        raise UsageError("the project is not a git repository, so it cannot take a branch", "leave out --branch")
    try:
        copy.git.run("check-ref-format", ref)
    except FumehoodError:
        raise UsageError(f"{branch} cannot be a branch's name", "choose another") from None
    if ref in refs.written(Site(checkout.common), ""):
        raise UsageError(f"the branch {branch} exists", "name a new one: --branch NAME")
    start = copy.record["refs"].get("HEAD")
    with on_guard(context, context.project) as guard, _screened(copy, guard, start, work.tree) as tree:
        tip = _commit(copy, work.tree, work.head, f"Add the uncommitted work of the copy {copy.name}")
        tip = _commit(copy, tree, tip, "Leave out what awaits `fumehood review`")
        PlainGit(context.programs, checkout.common).fetch(copy.offering(tip), f"refs/heads/work:{ref}")
        with guard.ledger.locked():  # These commits are not the host's, and have been screened.
            (guard.shared or guard).history.note((guard.shared or guard).survey.places.git_folders, by_host=False)
    copy.update(branched=work.tree, applied_head=work.head)
