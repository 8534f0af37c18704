"""Compares git's trees, and reads the files in them."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fumehood.errors import FumehoodError
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.site import LARGEST, Content

BLOB_MODES = {"100644": ("file", 0o644), "100755": ("program", 0o755), "120000": ("link", 0o644)}
_READ_SECONDS = 2


class Change(NamedTuple):
    path: str
    old_mode: str  # Zeros for no file, as is the next.
    mode: str
    old_blob: str
    blob: str


def read_blob(git: PlainGit, mode: str, blob: str) -> Content:
    kind, permissions = BLOB_MODES[mode]
    with suppress(FumehoodError):
        if int(git.line("cat-file", "-s", blob, timeout=_READ_SECONDS)) <= LARGEST:
            return Content(kind, git.run("cat-file", "blob", blob, timeout=_READ_SECONDS), permissions)
    return Content("odd", f"git object {blob}\n".encode())


def changes(git: PlainGit, before: str | None, after: str, timeout: float = 600) -> Iterator[Change]:
    """With no `before`, every file is new."""
    before = before or git.line("hash-object", "-t", "tree", "--stdin")
    fields = git.names("diff-tree", "-r", "-z", "--no-renames", before, after, timeout=timeout)
    return (Change(path, *line.lstrip(":").split()[:4]) for line, path in zip(fields[::2], fields[1::2], strict=True))


def stage(git: PlainGit, entries: Iterable[str], env: Mapping[str, str] = {}) -> None:
    """Each entry is `MODE BLOB<tab>PATH`. Mode 0 removes the file."""
    lines = b"".join(os.fsencode(entry) + b"\0" for entry in entries)
    git.run("update-index", "--no-split-index", "-z", "--index-info", input=lines, env=env)


def without(git: PlainGit, tree: str, undone: Iterable[Change]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        git.run("read-tree", tree, env=index)
        stage(git, (f"{change.old_mode} {change.old_blob}\t{change.path}" for change in undone), env=index)
        return git.line("write-tree", "--missing-ok", env=index)
