"""Reads a checkout's index with git, but without its config."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fumehood.context import Context
from fumehood.errors import FumehoodError
from fumehood.guard.environments import is_real_folder
from fumehood.guard.plain_git import PlainGit, make_repository
from fumehood.guard.site import join, lineage, parent
from fumehood.project import within
from fumehood.repository import named_in, outside_repository
from fumehood.untrusted import Tree, read_small

_LARGEST_INDEX = 1 << 30


def copy_index(tree: Tree, git_folder: str, to: Path) -> None:
    """It keeps its time, by which git tells the files that may have changed while it was written."""
    for name in tree.names(git_folder):
        if name.lower().partition(".")[0] == "sharedindex" or name.lower() == "index":
            with suppress(FileNotFoundError), tree.open(join(git_folder, name)) as file:
                if (status := os.fstat(file.fileno())).st_size > _LARGEST_INDEX:
                    problem = f"{tree.root / git_folder / name} is larger than {_LARGEST_INDEX >> 30} GiB"
                    raise FumehoodError(problem, "if it is damaged, delete it and run `git reset`")
                Tree(to).write(name, file, mtime_ns=status.st_mtime_ns)


class Checkout(NamedTuple):
    own: Path  # Holds its HEAD and index.
    common: Path  # Holds the objects, refs and config.

    @classmethod
    def at(cls, context: Context, top: Path) -> "Checkout | None":
        if is_real_folder(top / ".git"):
            return cls(top / ".git", top / ".git")
        own = named_in(top / ".git", "gitdir: ")
        if own and within(own, context.project):
            return cls(own, own)
        common = outside_repository(top, context.programs, context.dirs).folder
        return cls(own, common) if own and common else None

    @property
    def sha256(self) -> bool:
        return bool(re.search(rb"(?im)^\s*objectformat\s*=\s*\"?sha256", read_small(self.common / "config", 1 << 20)))

    def lend_index(self, folder: Path) -> None:
        """Put its index and ignore rules into a git folder of ours."""
        with suppress(OSError):
            copy_index(Tree(self.own), "", folder)
        with suppress(OSError), Tree(self.common).open("info/exclude") as file:
            Tree(folder).write("info/exclude", file)


@contextmanager
def _reading(context: Context, checkout: Checkout, top: Path) -> Iterator[PlainGit]:
    folder = Path(tempfile.mkdtemp())
    try:
        checkout.lend_index(make_repository(folder, sha256=checkout.sha256))
        objects = checkout.common / "objects"
        yield PlainGit(
            context.programs, folder, GIT_WORK_TREE=top, GIT_OBJECT_DIRECTORY=objects, GIT_LITERAL_PATHSPECS="1"
        )
    finally:
        shutil.rmtree(folder)


def tracked(context: Context, project: Path, paths: Sequence[str]) -> list[str]:
    """The files at or under these paths that any repository in the project tracks."""
    found = []
    for top in sorted({"", *(folder for path in paths for folder in lineage(parent(path)))}):
        if checkout := Checkout.at(context, project / top):
            below = [os.path.relpath(path, top or ".") for path in paths if not top or path.startswith(f"{top}/")]
            with _reading(context, checkout, project / top) as git:
                found += [os.path.join(top, name) for name in git.names("ls-files", "-z", "--", *below)]
    return found
