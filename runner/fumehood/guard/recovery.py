"""Finishes the work of a guard that died with its keeper. Every command asks, so the asking is cheap."""

import os
from contextlib import suppress
from pathlib import Path

from fumehood import messages, store
from fumehood.context import Context
from fumehood.dirs import Dirs
from fumehood.errors import FumehoodError


def guard_folder(dirs: Dirs, root: Path) -> Path:
    return dirs.project(root) / "guard"


def guarded_roots(dirs: Dirs, project: Path) -> list[Path]:
    """The project, and the other folders that its sandboxes could write."""
    return [project, *map(Path, store.load(guard_folder(dirs, project) / "roots.json").get("others", []))]


def _was_abandoned(posts: str) -> bool:
    with suppress(OSError):
        if os.listdir(posts):
            with store.locked(Path(posts).parent / "lock"):
                for name in os.listdir(posts):
                    if lock := store.try_lock(Path(posts, name)):
                        lock.close()
                        return True
    return False


def finish_interrupted(context: Context) -> None:
    """For every project, since the next command may be given anywhere."""
    projects: list[str] = []
    with suppress(FileNotFoundError):
        projects = os.listdir(context.dirs.projects)
    for name in projects:
        if _was_abandoned(f"{context.dirs.projects}/{name}/guard/posts"):
            from fumehood.guard.rounds import finish

            try:
                root = store.load(context.dirs.projects / name / "project.json").get("path")
                if root and os.path.isdir(root):
                    finish(context, Path(root))
            except FumehoodError as error:  # It stops launches in that project, and need not stop this command.
                messages.report(error)
