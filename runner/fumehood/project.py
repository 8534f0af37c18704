"""Which folder is the project, and which folders may never be shown to a sandbox."""

import os
from pathlib import Path

from fumehood import store
from fumehood.dirs import Dirs

# A mount on one of these would replace the programs that set up the sandbox's protections.
_SYSTEM_TREES = ("bin", "sbin", "lib", "lib64", "usr", "etc", "proc", "sys", "dev", "run/fumehood", "opt/fumehood")
_SYSTEM_FOLDERS = ("tmp", "var", "var/tmp", "var/lib", "var/run", "run", "opt")
_FREE_TREES = ("usr/src", "usr/local/src")


def within(path: Path, folder: Path | str) -> bool:
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def belongs_to_image(path: Path) -> bool:
    if any(within(path, f"/{tree}") for tree in _FREE_TREES):
        return False
    return str(path)[1:] in ("", *_SYSTEM_FOLDERS) or any(within(path, f"/{tree}") for tree in _SYSTEM_TREES)


def unfit_to_share(path: Path, dirs: Dirs) -> str:
    """Why this real path must stay out of every sandbox; empty if it need not."""
    home = Path(os.path.realpath(dirs.home))
    if path == Path("/"):
        return "is the whole file system"
    if within(home, path):
        return "is your home folder" if path == home else "holds your home folder"
    for own in dirs.own:
        if within(own, path) or within(path, own):
            return f"{'holds' if within(own, path) else 'is part of'} fumehood's own state ({own})"
    return ""


def unfit_as_project(path: Path, dirs: Dirs) -> str:
    return unfit_to_share(path, dirs) or ("is a folder that the sandbox's own system needs" * belongs_to_image(path))


def repository_above(folder: Path, dirs: Dirs) -> Path | None:
    """The root of the repository that this is a subfolder of."""
    for candidate in (folder, *folder.parents):
        if os.path.lexists(candidate / ".git"):
            return None if candidate == folder or unfit_as_project(candidate, dirs) else candidate
    return None


def _answer_file(root: Path, dirs: Dirs) -> Path:
    return dirs.project(root) / "subfolders.json"


def remembered_answer(root: Path, dirs: Dirs) -> bool | None:
    """Whether launches from this repository's subfolders take its root; None if the user was never asked."""
    return store.load(_answer_file(root, dirs)).get("use_root")


def remember_answer(root: Path, dirs: Dirs, use_root: bool) -> None:
    store.save(_answer_file(root, dirs), {"path": str(root), "use_root": use_root})
