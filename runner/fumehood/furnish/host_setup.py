"""Reads the user's Claude Code set-up on the host, and picks what may enter a sandbox."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.furnish import commands, documents
from fumehood.furnish.documents import Document
from fumehood.furnish.files import Source, UserFiles
from fumehood.furnish.redact import Redactor
from fumehood.host import claude_folder
from fumehood.project import unfit_to_share, within
from fumehood.variables import PLACEHOLDER_ENDING

SETTINGS, STATE = "settings.json", ".claude.json"
PLUGIN_LISTS = ("plugins/installed_plugins.json", "plugins/known_marketplaces.json")
MOST_FILES, MOST_BYTES = 50_000, 1 << 30
_FOLDERS = ("rules", "skills", "commands", "agents", "hooks", "output-styles", "themes", "plugins")
_PLUGIN_STATE = ("plugins/data/", "plugins/store/")  # Written as they run, in any project.
_PRIVATE = (".credentials.json", STATE, SETTINGS, "projects", "history.jsonl", "backups", *_PLUGIN_STATE)
_PREFERENCES = (
    *("hasCompletedOnboarding", "lastOnboardingVersion", "theme", "editorMode", "verbose", "autoCompactEnabled"),
    *("preferredNotifChannel", "shiftEnterKeyBindingInstalled", "bypassPermissionsModeAccepted"),
)
_LARGEST_SCRIPT = 1 << 20


class Setup(NamedTuple):
    files: dict[str, Source]
    documents: dict[str, Document]
    withheld: dict[str, str]
    skipped: list[str]


def server_blocks(state: Document) -> list[Document]:
    scopes = [state, *state.get("projects", {}).values()]
    return [scope["mcpServers"] for scope in scopes if "mcpServers" in scope]


class HostSetup:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._named = claude_folder(context)
        self._folder = Path(os.path.realpath(self._named))
        self._inside = context.dirs.home / ".claude"
        moved = self._named != self._inside
        self._state_file = self._named / STATE if moved else context.dirs.home / STATE
        self._exposure = context.programs.exposure
        self._files = UserFiles(self._exposure, self._off_limits)

    def _off_limits(self, path: str) -> bool:
        """A link that leads back up would bring in the login and every project's history."""
        private = [self._folder / name for name in _PRIVATE] + [self._state_file]
        reveals = any(within(Path(path), place) or within(place, path) for place in private)
        return reveals or bool(unfit_to_share(Path(path), self._context.dirs))

    def document_sources(self) -> dict[str, Source | None]:
        paths = {SETTINGS: self._named / SETTINGS, STATE: self._state_file}
        paths |= {name: self._named / name for name in PLUGIN_LISTS}
        return {name: UserFiles(self._exposure).file(path) for name, path in paths.items()}

    def _listing(self) -> Iterator[tuple[str, Source]]:
        with suppress(OSError):
            for name in os.listdir(self._folder):
                if name in (*_FOLDERS, "keybindings.json") or name.endswith(".md"):
                    yield from self._files.walk(self._folder / name, name)

    def files(self) -> dict[str, Source]:
        listed = islice(self._listing(), MOST_FILES + 1)
        files = {name: source for name, source in listed if not name.startswith((*_PLUGIN_STATE, *PLUGIN_LISTS))}
        if len(files) > MOST_FILES or sum(source.size for source in files.values()) > MOST_BYTES:
            problem = f"{self._named} holds over {MOST_FILES} files or {MOST_BYTES >> 30} GiB of skills and plugins"
            raise UsageError(problem, "look for a link to a large folder, or start with --no-import")
        return files

    def _read(self, source: Source | None) -> Document:
        document = documents.parse(source.read(), source.path) if source else {}
        text = json.dumps(document)
        for folder in {self._named, self._folder} - {self._inside}:  # Plugins and hooks record absolute paths.
            text = text.replace(json.dumps(f"{folder}/")[1:-1], json.dumps(f"{self._inside}/")[1:-1])
        return dict(json.loads(text))

    def _state(self, whole: Document, redactor: Redactor) -> Document:
        """Of .claude.json, only preferences and this project's entries: the rest is the account and other projects."""

        def picked(scope: Any, keys: tuple[str, ...]) -> Document:
            scope = scope if isinstance(scope, dict) else {}
            servers = {"mcpServers": redactor.servers(scope["mcpServers"])} if scope.get("mcpServers") else {}
            return {key: scope[key] for key in keys if key in scope} | servers

        state, project = picked(whole, _PREFERENCES), str(self._context.project)
        with suppress(KeyError, TypeError):
            state["projects"] = {project: picked(whole["projects"][project], ("hasTrustDialogAccepted",))}
        with suppress(KeyError, TypeError):
            ending = self._context.env["ANTHROPIC_API_KEY"][-20:]
            if ending in whole["customApiKeyResponses"]["approved"]:
                # The real ending would be a piece of the key inside.
                inside = ending if self._context.settings.expose_key else PLACEHOLDER_ENDING[-20:]
                state["customApiKeyResponses"] = {"approved": [inside]}
        return state

    def _scripts(self, settings: Document, servers: list[Document]) -> dict[str, Source]:
        """Scripts that the settings name in the config folder, and the status line's wherever it is."""
        home, scripts = self._context.dirs.home, {}
        for entry in commands.entries(settings, servers):
            for path in map(Path, commands.needs(entry, home)):
                if within(path, self._inside) and ".." not in path.parts:
                    name = str(path.relative_to(self._inside))
                    if not self._off_limits(str(self._folder / name)) and (
                        found := self._files.file(self._folder / name)
                    ):
                        scripts[name] = found
        status_line = settings.get("statusLine")
        for path in map(Path, commands.needs(status_line, home)[-1:]):
            found = self._files.file(path) if within(path, home) and not within(path, self._inside) else None
            if status_line and found and found.size <= _LARGEST_SCRIPT and not within(path, self._context.project):
                name = f"status-line/{path.name}"
                words = [*commands.needs(status_line, home)[:-1], str(self._inside / name)]
                status_line["command"] = shlex.join(words + shlex.split(status_line["command"])[len(words) :])
                scripts[name] = found
        return scripts

    def read(self) -> Setup:
        redactor = Redactor()
        read = {name: self._read(source) for name, source in self.document_sources().items()}
        read[SETTINGS] = redactor.settings(read[SETTINGS])
        read[STATE] = self._state(read[STATE], redactor)
        scripts = self._scripts(read[SETTINGS], server_blocks(read[STATE]))
        return Setup(scripts, read, redactor.withheld, redactor.skipped)
