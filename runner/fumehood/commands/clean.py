"""`clean`: lists and deletes what fumehood stored. In the engines, it touches only what is marked as ours."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from fumehood import container, lifecycle, messages, store, views
from fumehood.commands.parsing import reporting_parser, show
from fumehood.context import Context
from fumehood.engine import LABEL, Engine, labels_of, working_engines
from fumehood.errors import FumehoodError, UsageError
from fumehood.image.containers import build_containers
from fumehood.image.ledger import ledger_file
from fumehood.settings.values import show_size


class Stored(NamedTuple):
    what: str
    project: str  # Empty for what projects share.
    engine: Engine | None
    kind: str  # container, volume, image or folder: the order in which they can go.
    name: str
    running: bool = False

    def size(self) -> int | None:
        if self.running:  # It goes by itself, and an engine takes a second to measure one.
            return None
        return self.engine.size(self.kind, self.name) if self.engine else store.folder_size(Path(self.name))

    def delete(self) -> None:
        if self.engine is None:
            store.remove_folder(Path(self.name))
        elif self.kind == "container":
            self.engine.remove_container(self.name)
        else:
            self.engine.run(self.kind, "rm", self.name)


def _in_engine(context: Context, engine: Engine) -> Iterator[Stored]:
    for kind in ("container", "volume"):
        for item in engine.labelled(kind, container.owner_label(context.dirs)):
            project = unquote(labels_of(item).get(container.PROJECT_LABEL, ""))
            what = "container" if kind == "container" else "home folder" if project else "shared package caches"
            running = item.get("State", {}).get("Running", False)
            yield Stored(what, project, engine, kind, item["Name"].lstrip("/"), running)
    built = store.load(ledger_file(context.dirs, engine.name)).get("made", [])
    for name in build_containers(engine, context.dirs) if built else ():
        yield Stored("build container", "", engine, "container", name)
    for volume in engine.labelled("volume", {f"{LABEL}.downloads": "true"}) if built else ():
        yield Stored("downloads", "", engine, "volume", volume["Name"])
    for ref in reversed(built):
        if engine.has_image(ref):
            yield Stored("image", "", engine, "image", ref)


def _on_disk(context: Context) -> Iterator[Stored]:
    dirs = context.dirs
    for folder in sorted(dirs.projects.glob("*")):
        project = ""
        with suppress(FumehoodError):
            project = next(filter(None, (store.load(file).get("path") for file in folder.glob("*.json"))), "")
        what = "conversations, Claude Code config, trust"
        if copies := sorted(record.parent.name for record in folder.glob("copies/*/copy.json")):
            what += f"; ANY UNAPPLIED WORK in the copies {', '.join(copies)}"
        if any(folder.glob("guard/held/*.json")):
            what += "; CHANGES HELD for `fumehood review`"
        yield Stored(what, project, None, "folder", str(folder))
    for what, pattern in (("login", "logins/*"), ("shared conversations and config", "shared/*")):
        for folder in sorted(dirs.data.glob(pattern)):
            yield Stored(f"{what} `{folder.name}`", "", None, "folder", str(folder))
    if dirs.cache.exists():
        yield Stored("build logs and caches", "", None, "folder", str(dirs.cache))


def stored_for(context: Context, engines: Iterable[Engine], project: Path | None = None) -> list[Stored]:
    items = [*(item for engine in engines for item in _in_engine(context, engine)), *_on_disk(context)]
    return [item for item in items if project is None or item.project == str(project)]


def _describe(context: Context, items: list[Stored]) -> tuple[list[dict[str, object]], str]:
    records, rows = [], [("PROJECT", "WHAT", "SIZE", "WHERE")]
    for item in sorted(items, key=lambda item: item.project):
        size, engine = item.size(), item.engine.name if item.engine else None
        records.append(item._asdict() | {"engine": engine, "bytes": size})
        gone = " (gone)" if item.project and not os.path.exists(item.project) else ""
        project = views.short(item.project, context.dirs.home) + gone if item.project else "-"
        where = f"{engine} {item.name}" if engine else views.short(item.name, context.dirs.home)
        unknown = "running" if item.running else "?"
        rows.append((project, item.what, unknown if size is None else show_size(size), where))
    return records, views.table(rows) if items else "nothing is stored"


def clean(context: Context, words: list[str]) -> int:
    options = reporting_parser("clean", "Delete this project's home, conversations and config. It asks first.")
    scope = options.add_mutually_exclusive_group()
    scope.add_argument("--list", action="store_true", help="show all that is stored, and delete nothing")
    scope.add_argument("--prune", action="store_true", help="delete for the projects that no longer exist")
    scope.add_argument("--all", action="store_true", help="delete for every project, and the logins and images")
    given = options.parse_args(words)
    project = None if given.all or given.list or given.prune else context.project
    items = stored_for(context, working_engines(context.programs, context.dirs), project)
    if given.prune:
        items = [item for item in items if item.project and not os.path.lexists(item.project)]
    records, text = _describe(context, items)
    if given.list or context.user_settings.dry_run:
        show(records, text, as_json=given.json)
        return 0
    if not items:
        messages.say("nothing to delete")
        return 0
    messages.say(f"this deletes for good:\n{text}")
    if not (context.user_settings.yes or (messages.has_terminal() and messages.confirm("Delete all of it?"))):
        raise UsageError("nothing was deleted", "keep conversations with `fumehood history export`; confirm with --yes")
    for place in {item.project for item in items if item.project}:
        lifecycle.stop(context.dirs, Path(place))
    failures = []
    for item in items:
        try:
            item.delete()
        except (FumehoodError, OSError) as error:
            failures.append(f"\n  {item.name}: {error}")
    if failures:
        raise FumehoodError(f"some could not be deleted:{''.join(failures)}", "stop what uses them, and run it again")
    return 0
