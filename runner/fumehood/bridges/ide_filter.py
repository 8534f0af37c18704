"""Decides which of the JSON-RPC messages between Claude Code and an IDE pass. Those going out are built anew."""

import itertools
import json
import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from fumehood.mounts import Mount
from fumehood.project import within

Message = dict[str, Any]
TOOLS = ("getDiagnostics", "openDiff", "close_tab", "closeAllDiffTabs")
_DIFF_FIELDS = ("old_file_path", "new_file_path", "new_file_contents", "tab_name")
_MOST_PENDING = 256
_NOT_AVAILABLE = -32601
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


class Routed(NamedTuple):
    to_ide: Message | None = None
    to_sandbox: Message | None = None


def is_visible(path: object, project: Path, mounts: Sequence[Mount]) -> bool:
    """Whether the IDE would find the same file at this path as the sandbox does, in the project and by no link."""
    with suppress(ValueError):
        if isinstance(path, str) and within(Path(path), project) and os.path.realpath(path) == path:
            covering = [mount for mount in mounts if within(Path(path), mount.target)]
            deepest = max(covering, key=lambda mount: len(mount.target.parts))
            return deepest.kind == "bind" and deepest.source == str(deepest.target)
    return False


def _message(**fields: Any) -> Message:
    return {"jsonrpc": "2.0", **fields}


def _refusal(number: object, text: str) -> Message:
    return _message(id=number, error={"code": _NOT_AVAILABLE, "message": f"fumehood: {text}"})


class IdeFilter:
    """For one connection."""

    def __init__(self, visible: Callable[[object], bool], extra_tools: Collection[str]) -> None:
        self._visible = visible
        self._extra_tools = extra_tools
        # Requests get numbers of ours, so that no answer can be mistaken for that of a less guarded request.
        self._numbers = itertools.count(1)
        self._pending: dict[int, tuple[object, str]] = {}
        self._tabs: set[str] = set()

    def _visible_uri(self, uri: object) -> bool:
        match = re.fullmatch(r"(?:file://|_claude_fs_(?:left|right):)(/.*)", uri) if isinstance(uri, str) else None
        if not match or not self._visible(unquote(match[1])):
            return False
        # IDEs differ in how much of a URI's syntax they apply.
        return not any(map(_has_link, (match[1], unquote(re.split(r"[?#]", match[1])[0]))))

    def _arguments(self, tool: str, given: Message) -> Message | None:
        """What the IDE is given for a call; None if it is refused."""
        if tool in self._extra_tools:
            return given
        if tool == "closeAllDiffTabs" or (tool == "getDiagnostics" and not given.get("uri")):
            return {}
        if tool == "getDiagnostics" and self._visible_uri(given["uri"]):
            return {"uri": given["uri"]}
        if tool == "close_tab" and given["tab_name"] in self._tabs:
            self._tabs.discard(given["tab_name"])
            return {"tab_name": given["tab_name"]}
        if tool == "openDiff" and self._visible(given["old_file_path"]) and self._visible(given["new_file_path"]):
            diff = {field: str(given[field]) for field in _DIFF_FIELDS}
            if len(self._tabs) < _MOST_PENDING and len(diff["tab_name"]) < 1024:
                self._tabs.add(diff["tab_name"])
            return diff
        return None

    def _request(self, number: object, method: str, params: Message) -> Routed:
        kind, passed = method, None
        if method in ("ping", "tools/list"):
            passed = {}
        elif method == "initialize":
            client = {key: str(params["clientInfo"][key]) for key in ("name", "version")}
            passed = {"protocolVersion": str(params["protocolVersion"]), "capabilities": {}, "clientInfo": client}
        elif method == "tools/call":
            kind = params["name"]
            if (arguments := self._arguments(kind, params.get("arguments") or {})) is not None:
                passed = {"name": kind, "arguments": arguments}
        if passed is None or len(self._pending) >= _MOST_PENDING:
            return Routed(to_sandbox=_refusal(number, "only diffs and diagnostics inside the project reach the IDE"))
        self._pending[ours := next(self._numbers)] = number, kind
        return Routed(to_ide=_message(id=ours, method=method, params=passed))

    def from_sandbox(self, text: str | bytes) -> Routed:
        number = None
        with suppress(*_MALFORMED):
            message = json.loads(text)
            method = message["method"]
            if isinstance(message.get("id"), int | str) and len(str(message["id"])) < 256:
                return self._request(number := message["id"], method, message.get("params") or {})
            if method == "notifications/initialized":
                return Routed(to_ide=_message(method=method))
            if method == "ide_connected":  # A process ID of the sandbox's would name some other process here.
                return Routed(to_ide=_message(method=method, params={"pid": os.getpid()}))
        return Routed(to_sandbox=None if number is None else _refusal(number, "the request is malformed"))

    def _result(self, kind: str, result: Message) -> Message:
        if kind == "initialize":
            return result | {"capabilities": {"tools": {}}}
        if kind == "tools/list":
            return {"tools": [tool for tool in result["tools"] if tool["name"] in (*TOOLS, *self._extra_tools)]}
        if kind == "getDiagnostics" and kind not in self._extra_tools:
            files: list[Message] = []
            for part in result["content"]:
                with suppress(*_MALFORMED):
                    files += [file for file in json.loads(part["text"]) if self._visible_uri(file["uri"])]
            return {"content": [{"type": "text", "text": json.dumps(files)}]}
        return result

    def from_ide(self, text: str | bytes) -> Routed:
        with suppress(*_MALFORMED):
            message = json.loads(text)
            if "method" not in message:
                number, kind = self._pending.pop(message["id"])
                if "result" in message:
                    message["result"] = self._result(kind, message["result"])
                return Routed(to_sandbox=message | {"id": number})
            if "id" in message:
                pong = _message(id=message["id"], result={})
                return Routed(to_ide=pong if message["method"] == "ping" else _refusal(message["id"], "not passed on"))
            about_a_file = message["method"] in ("selection_changed", "at_mentioned")
            if about_a_file and self._visible(message["params"].get("filePath")):
                return Routed(to_sandbox=message)
        return Routed()


def _has_link(path: str) -> bool:
    return os.path.realpath(path) != path
