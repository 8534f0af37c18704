"""Copies one project's conversations and memory between the host's Claude Code and a sandbox's."""

import errno
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fumehood import store
from fumehood.project import within
from fumehood.untrusted import Tree

_PLAIN_FILES = (".jsonl", ".json", ".md", ".txt")
_LONGEST_NAME = 200
_BLOCK = 1 << 20


def _name(path: Path) -> str:
    """As Claude Code names a project's folder. It counts in UTF-16, and shortens long names with a hash."""
    name = re.sub(r"[^A-Za-z0-9]", lambda char: "--" if ord(char[0]) > 0xFFFF else "-", str(path))
    if len(name) <= _LONGEST_NAME:
        return name
    number = 0
    for unit in memoryview(str(path).encode("utf-16")[2:]).cast("H"):
        number = (number * 31 + unit) & 0xFFFFFFFF
    number, digits = min(number, (1 << 32) - number), ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{name[:_LONGEST_NAME]}-{digits}"


def _started_in(tree: Tree, name: str) -> Path | None:
    with suppress(OSError), tree.open(name) as file:
        for _ in range(200):
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                return Path(json.loads(file.readline(16 * _BLOCK))["cwd"])
    return None


def _continues(source: Tree, target: Tree, name: str) -> bool:
    """Whether the source's conversation holds all of the target's."""
    with source.open(name) as longer, target.open(name) as shorter:
        return all(longer.read(len(block)) == block for block in iter(lambda: shorter.read(_BLOCK), b""))


def holder_of_history(config: Path) -> Path:
    """The real folder that holds the host's `projects`, which may be linked into a dotfiles repository."""
    projects = Path(os.path.realpath(config / "projects"))
    return projects.parent if projects.name == "projects" else Path(os.path.realpath(config))


class Outcome(NamedTuple):
    copied: list[str]
    kept: list[str]  # The target's is newer, or has gone another way.


class History:
    """One side's history of a project."""

    def __init__(self, config: Path, project: Path) -> None:
        self.tree = Tree(config)
        self._project = project
        self._folders: dict[tuple[str, int], Path | None] = {}

    def _start(self, name: str, status: os.stat_result) -> Path | None:
        if self._folders.get((name, status.st_ino)) is None:
            self._folders[name, status.st_ino] = _started_in(self.tree, name)
        return self._folders[name, status.st_ino]

    def _entries(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        """Folder names collide (`a-b`, `a/b`), so each conversation is asked where it took place."""
        shared = False
        for name, status in self.tree.files(folder, depth=1):
            if name.endswith(".jsonl") and (start := self._start(name, status)):
                if within(start, self._project):
                    yield name, status
                else:
                    shared = True
        if not shared:  # Or the memory may be another project's.
            yield from self.tree.files(f"{folder}/memory")

    def entries(self) -> Iterator[tuple[str, os.stat_result]]:
        """Of the project and its subfolders."""
        own = _name(self._project)
        for folder in self.tree.names("projects"):
            if folder == own:
                yield from self._entries(f"projects/{folder}")
            elif folder.startswith(f"{own}-") and self._names_subfolder(folder):
                yield from (entry for entry in self._entries(f"projects/{folder}") if "/memory/" not in entry[0])

    def _names_subfolder(self, folder: str) -> bool:
        starts = (self._start(*entry) for entry in self.tree.files(f"projects/{folder}", depth=1))
        return any(start and within(start, self._project) and _name(start) == folder for start in starts)

    def copy_to(self, target: Tree, entries: list[tuple[str, os.stat_result]]) -> Outcome:
        outcome = Outcome([], [])
        for entry in entries:
            companions = self.tree.files(entry[0].removesuffix(".jsonl")) if entry[0].endswith(".jsonl") else ()
            for name, status in (entry, *companions):
                found = target.stat(name)
                if not name.endswith(_PLAIN_FILES) or (found and found.st_mtime_ns == status.st_mtime_ns):
                    continue
                try:
                    newer = found and found.st_mtime_ns > status.st_mtime_ns
                    if newer or (found and name.endswith(".jsonl") and not _continues(self.tree, target, name)):
                        outcome.kept.append(name)
                        continue
                    with self.tree.open(name) as content:
                        target.write(name, content, mtime_ns=status.st_mtime_ns)
                    outcome.copied.append(name)
                except OSError as error:  # A sandbox can put anything in the way.
                    if error.errno in (errno.ENOSPC, errno.EDQUOT):
                        raise
                    outcome.kept.append(name)
        return outcome


class HistoryImport:
    def __init__(self, config: Tree, project: Path, record: Path) -> None:
        self._config = config
        self._project = project
        self._record = record
        self._host: History | None = None
        self._seen: dict[str, int] | None = None

    def update(self, host_folder: Path) -> None:
        """Each version of a file is offered once, so what the sandbox deletes stays deleted."""
        if self._host is None or self._host.tree.root != host_folder:
            self._host = History(host_folder, self._project)
        entries = list(self._host.entries())
        now = {name: status.st_mtime_ns for name, status in entries}
        if now != self._seen:
            before = store.load(self._record).get("files", {})
            if now != before:
                self._host.copy_to(self._config, [entry for entry in entries if before.get(entry[0]) != now[entry[0]]])
                store.save(self._record, {"files": now})
            self._seen = now
