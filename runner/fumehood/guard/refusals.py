"""Planted files that are in commits. The user may build on those, and the files must not become the host's that way."""

from collections.abc import Mapping
from pathlib import Path

from fumehood import store
from fumehood.guard.site import data_id


def _keys(files: Mapping[str, str]) -> set[str]:
    return {f"{data_id(content_id)} {path}" for path, content_id in files.items()}


class Refusals:
    """`files` maps each path to a content's id."""

    def __init__(self, records: Path) -> None:
        self._record = records / "refused.json"

    def _load(self) -> set[str]:
        return set(store.load(self._record).get("files", []))

    def holds_any(self, files: Mapping[str, str]) -> bool:
        return not self._load().isdisjoint(_keys(files))

    def add(self, files: Mapping[str, str]) -> None:
        if not (refused := self._load()) >= _keys(files):
            store.save(self._record, {"files": sorted(refused | _keys(files))})

    def remove(self, files: Mapping[str, str]) -> None:
        if (refused := self._load()) and refused & _keys(files):
            store.save(self._record, {"files": sorted(refused - _keys(files))})
