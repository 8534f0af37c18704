"""What `fumehood allow --save` keeps for a project. A name means more to the firewall, so each mode has its list."""

from collections.abc import Iterable
from pathlib import Path

from fumehood import store
from fumehood.dirs import Dirs
from fumehood.settings.values import Destination


def _record(dirs: Dirs, project: Path) -> Path:
    return dirs.project(project) / "allowed.json"


def saved_rules(dirs: Dirs, project: Path, network: str) -> set[Destination]:
    return {Destination(*rule) for rule in store.load(_record(dirs, project)).get(network, [])}


def save_rules(dirs: Dirs, project: Path, network: str, rules: Iterable[Destination]) -> None:
    record = _record(dirs, project)
    store.save(record, store.load(record) | {network: sorted(rules, key=str)})
