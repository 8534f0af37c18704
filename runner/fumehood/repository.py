"""Finds the git folder of a linked worktree or submodule, which lies outside the project.

The project's `.git` file is the sandbox's to write, so it is believed only if the folder that it names points back.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fumehood.dirs import Dirs
from fumehood.programs import Programs
from fumehood.project import unfit_as_project, within
from fumehood.untrusted import read_small

GIT_SECONDS = 5


class Repository(NamedTuple):
    folder: Path | None = None  # To mount.
    other_checkouts: tuple[Path, ...] = ()  # Inside that folder, as with a bare repository; to hide.
    refused: Path | None = None


def named_in(file: Path, prefix: str = "") -> Path | None:
    text = os.fsdecode(read_small(file)).rstrip("\r\n")
    if not text.startswith(prefix) or text == prefix or "\0" in text:
        return None
    return Path(os.path.realpath(file.parent / text.removeprefix(prefix)))


def _checkouts_within(common: Path, project: Path) -> tuple[Path, ...]:
    found: set[Path] = set()
    with suppress(OSError):
        links = (named_in(entry / "gitdir") for entry in (common / "worktrees").iterdir())
        found = {link.parent for link in links if link and link.is_file() and within(link.parent.parent, common)}
    return tuple(sorted(path for path in found if not within(path, project) and not within(project, path)))


def outside_repository(project: Path, programs: Programs, dirs: Dirs) -> Repository:
    git_dir = named_in(project / ".git", "gitdir: ")
    if git_dir is None or within(git_dir, project):
        return Repository()
    folder = None
    if git_dir.parent.name == "worktrees" and named_in(git_dir / "gitdir") == project / ".git":
        folder = git_dir.parent.parent
    elif (git_dir / "config").is_file() and programs.find("git"):
        asked = programs.run(
            ["git", "config", "--file", git_dir / "config", "-z", "core.worktree"], timeout=GIT_SECONDS
        )
        if asked.stdout and Path(os.path.realpath(git_dir / asked.stdout.rstrip("\0"))) == project:
            folder = git_dir
    if folder and (folder / "HEAD").is_file() and (folder / "objects").is_dir() and not unfit_as_project(folder, dirs):
        return Repository(folder, _checkouts_within(folder, project))
    return Repository(refused=git_dir)
