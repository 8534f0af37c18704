"""A project's own settings file may tighten its sandbox. Anything else needs the user's trust in that exact file."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from fumehood import store
from fumehood.dirs import Dirs
from fumehood.errors import UsageError
from fumehood.settings import sources
from fumehood.settings.all import Settings
from fumehood.settings.sources import Entry

FILE_NAME = ".fumehood.toml"


def _record(project: Path, dirs: Dirs) -> Path:
    return dirs.project(project) / "trust.json"


def revoke(project: Path, dirs: Dirs) -> None:
    _record(project, dirs).unlink(missing_ok=True)


class ProjectFile(NamedTuple):
    path: Path
    sha256: str
    entries: list[Entry]
    record: Path

    @classmethod
    def read(cls, project: Path, dirs: Dirs) -> "ProjectFile":
        path = project / FILE_NAME
        content = sources.read_file(path, follow_link=False)
        entries = sources.from_file(content, path, dirs.home)
        if any(entry.setting.key == "directory" for entry in entries):
            raise UsageError(f"{path}: a project cannot set `directory`", "remove it, and use -C")
        return cls(path, hashlib.sha256(content).hexdigest(), entries, _record(project, dirs))

    def loosening(self, current: Settings) -> list[Entry]:
        def loosens(entry: Entry) -> bool:
            now = current.value(entry.setting)
            return entry.value != now and not entry.setting.tightens(entry.value, now)

        return [entry for entry in self.entries if loosens(entry)]

    @property
    def trusted(self) -> bool:
        return store.load(self.record) == {"path": str(self.path.parent), "sha256": self.sha256}

    def trust(self) -> None:
        store.save(self.record, {"path": str(self.path.parent), "sha256": self.sha256})


def listing(entries: list[Entry]) -> str:
    """Variables show in full here: the values are the repository's, and are what the user must judge."""

    def value(entry: Entry) -> str:
        if entry.setting.key == "env":
            return ", ".join(name if text is None else f"{name}={text}" for name, text in entry.value)
        return sources.shown(entry.setting, entry.value)

    return "".join(f"\n    {entry.setting.key} = " + value(entry).replace("\n", r"\n") for entry in entries)


class UntrustedError(UsageError):
    def __init__(self, file: ProjectFile, asked: list[Entry]) -> None:
        super().__init__(
            f"{file.path} asks for more than you have granted, and this file is not trusted{listing(asked)}",
            "read it, then run `fumehood trust`",
        )
        self.file = file
