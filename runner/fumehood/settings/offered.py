"""The user's answers when a project's first launch offered a grant. A yes is a setting for that project."""

from pathlib import Path

from fumehood import store
from fumehood.dirs import Dirs
from fumehood.settings.sources import DECLARED, Entry


def _record(project: Path, dirs: Dirs) -> Path:
    return dirs.project(project) / "offered.json"


def answers(project: Path, dirs: Dirs) -> dict[str, bool]:
    return dict(store.load(_record(project, dirs)).get("answers", {}))


def remember(project: Path, dirs: Dirs, key: str, granted: bool) -> None:
    store.save(_record(project, dirs), {"answers": answers(project, dirs) | {key: granted}})


def forget(project: Path, dirs: Dirs) -> None:
    _record(project, dirs).unlink(missing_ok=True)


def entries(project: Path, dirs: Dirs) -> list[Entry]:
    return [Entry(DECLARED[key], True, "your answer") for key, granted in answers(project, dirs).items() if granted]
