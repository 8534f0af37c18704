"""Keeps a sandbox's Claude Code config up to date with the host's. What the sandbox changed stays, unless the host
changed the same thing; then the sandbox's version moves to `set-aside/`."""

import copy
import os
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from fumehood import store
from fumehood.context import Context
from fumehood.egress.plan import blocks_sign_in
from fumehood.furnish import commands, documents
from fumehood.furnish.documents import Document
from fumehood.furnish.files import Source, UserFiles
from fumehood.furnish.host_setup import SETTINGS, STATE, HostSetup, Setup, server_blocks
from fumehood.furnish.merge import merged
from fumehood.plan import Plan
from fumehood.untrusted import Tree

_SET_ASIDE = "set-aside"
_KEPT_BY_RESET = ("projects", "history.jsonl", "file-history", _SET_ASIDE)


def _mark(source: Source) -> list[int]:
    return [source.size, source.mtime_ns, source.executable]


class InnerConfig:
    def __init__(self, plan: Plan, missing_inside: Callable[[Collection[str]], set[str]]) -> None:
        self._plan = plan
        self._missing_inside = missing_inside
        self.tree = Tree(Path(plan.mount("config").source))
        self._record = self.tree.root.parent / "imported.json"
        self.lock = self.tree.root.parent / "import.lock"
        self._read_from: object = None
        self._setup = Setup({}, {}, {}, [])
        self._applied: object = None

    @property
    def withheld(self) -> dict[str, str]:
        return self._setup.withheld

    def _set_aside(self, name: str) -> None:
        self.tree.move(name, f"{_SET_ASIDE}/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}/{name}")

    def _reset(self) -> None:
        for name in os.listdir(self.tree.root):
            if name not in _KEPT_BY_RESET:
                self._set_aside(name)
        self._record.unlink(missing_ok=True)

    def _wanted(self, context: Context) -> tuple[dict[str, Source], dict[str, Document]]:
        files: dict[str, Source] = {}
        if context.settings.no_import:
            self._setup, self._read_from = Setup({}, {}, {}, []), None
        else:
            host = HostSetup(context)
            key = context.env.get("ANTHROPIC_API_KEY"), context.settings.expose_key
            if (read_from := (host.document_sources(), key)) != self._read_from:
                self._setup, self._read_from = host.read(), read_from
            find = UserFiles(context.programs.exposure).file
            scripts = {name: find(source.path) for name, source in self._setup.files.items()}
            files = host.files() | {name: source for name, source in scripts.items() if source}
        wanted: dict[str, Document] = {SETTINGS: {}, STATE: {}, **self._setup.documents}
        # An organisation's server-side policy can displace the managed file that also says this.
        wanted[SETTINGS] = wanted[SETTINGS] | {"sandbox": {"enabled": False}}
        signed_in = os.path.lexists(Path(self._plan.mount("login").source, ".credentials.json"))
        if signed_in or blocks_sign_in(self._plan):
            wanted[STATE] = wanted[STATE] | {"hasCompletedOnboarding": True}  # Or it would ask to sign in again.
        return files, wanted

    def _copy_files(self, files: dict[str, Source], before: dict[str, list[int]], notices: list[str]) -> dict[str, Any]:
        after = {name: _mark(source) for name, source in files.items()}
        for name in sorted(name for name in before | after if before.get(name) != after.get(name)):
            found = self.tree.stat(name)
            untouched = found is None or [found.st_size, found.st_mtime_ns] == before.get(name, [])[:2]
            try:
                if name not in files:
                    if untouched:
                        self.tree.remove(name)
                    continue
                if not untouched:
                    self._set_aside(name)
                with files[name].open() as content:
                    mode = 0o700 if files[name].executable else 0o600
                    self.tree.write(name, content, mode=mode, mtime_ns=files[name].mtime_ns)
            except OSError as error:
                after.pop(name, None)
                notices.append(f"{name} ({error.strerror or error})")
        return after

    def _without_missing(self, wanted: dict[str, Document], notices: list[str]) -> dict[str, Document]:
        wanted, home = copy.deepcopy(wanted), self._plan.user.home
        settings, servers = wanted[SETTINGS], server_blocks(wanted[STATE])
        needed = {need for entry in commands.entries(settings, servers) for need in commands.needs(entry, home)}
        missing = self._missing_inside(needed) if needed else set()

        def lacks(entry: Any) -> str:
            return next((need for need in commands.needs(entry, home) if need in missing), "")

        notices += commands.drop_where(lacks, settings, servers)
        return wanted

    def _merge_documents(self, wanted: dict[str, Document], before: dict[str, Document], notices: list[str]) -> None:
        for name in wanted | before:
            old, new = before.get(name, {}), wanted.get(name, {})
            if old == new and (not new or self.tree.stat(name)):
                continue
            try:
                if (inside := documents.read_inside(self.tree, name)) is None:
                    self._set_aside(name)
                documents.write_inside(self.tree, name, merged(old if inside else {}, new, inside or {}))
            except (OSError, RecursionError) as error:
                wanted[name] = old
                notices.append(f"{name} ({error})")

    def update(self, context: Context) -> list[str]:
        """Returns what the user should be told, and has not been yet. The caller holds `lock`."""
        if context.settings.reset_config:
            self._reset()
        files, wanted = self._wanted(context)
        if self._applied == (files, wanted, self._record_age()):
            return []
        record = store.load(self._record)
        skipped = list(self._setup.skipped)
        copied = self._copy_files(files, record.get("files", {}), skipped)
        usable = self._without_missing(wanted, skipped)
        self._merge_documents(usable, record.get("documents", {}), skipped)
        granted = {variable.name for variable in context.settings.env}
        skipped += [
            f"{name}, which may be a secret; `--env {name}` grants it" for name in self.withheld.keys() - granted
        ]
        if record != (updated := {"files": copied, "documents": usable, "skipped": sorted(skipped)}):
            store.save(self._record, updated)
        self._applied = (files, wanted, self._record_age())
        news = [line for line in sorted(skipped) if line not in record.get("skipped", [])]
        return ["left out of your Claude Code set-up:" + "".join(f"\n  {line}" for line in news[:20])] if news else []

    def _record_age(self) -> int | None:
        """Another keeper may share this config."""
        with suppress(FileNotFoundError):
            return self._record.stat().st_mtime_ns
        return None
