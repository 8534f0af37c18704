"""The programs that the user's hooks, status line and MCP servers name, and leaving out those that are missing."""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fumehood.furnish.documents import Document

_INTERPRETERS = re.compile(r"(.*/)?((ba|z|da)?sh|python[\d.]*|node|bun|deno|perl|ruby)")
_SHELL_SYNTAX = {"if", "for", "while", "case", "{", "(", "!", "[", "[["}


def _words(command: str, home: Path) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    return [re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(home), word) for word in words]


def needs(entry: Any, home: Path) -> list[str]:
    """What must exist inside for the entry to work: its program, and the script that an interpreter is given.

    Anything that takes a shell to work out is left to run, and to fail as it would.
    """
    if not isinstance(entry, dict) or not isinstance(entry.get("command"), str):
        return []
    arguments = entry.get("args")
    words = [entry["command"], *map(str, arguments)] if isinstance(arguments, list) else _words(entry["command"], home)
    while words and re.match(r"\w+=[^$`]*$", words[0]):
        words.pop(0)
    if not words or words[0] in _SHELL_SYNTAX or re.search(r"[$`;|&<>()=]", words[0]):
        return []
    takes_script = _INTERPRETERS.fullmatch(words[0]) and words[1:] and re.fullmatch(r"/[^$`;|&]+", words[1])
    return words[: 2 if takes_script else 1]


def _hook_groups(settings: Document) -> Iterator[Document]:
    events = settings.get("hooks")
    for groups in events.values() if isinstance(events, dict) else ():
        for group in groups if isinstance(groups, list) else ():
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                yield group


def entries(settings: Document, servers: list[Document]) -> list[Any]:
    hooks = [hook for group in _hook_groups(settings) for hook in group["hooks"]]
    return [*hooks, settings.get("statusLine"), *(server for block in servers for server in block.values())]


def drop_where(lacks: Callable[[Any], str], settings: Document, servers: list[Document]) -> list[str]:
    """Remove each entry for which `lacks` names something, and say what went."""
    dropped = []

    def keep(entry: Any, what: str) -> bool:
        if missing := lacks(entry):
            dropped.append(f"{what}, as {missing} is not in the sandbox")
        return not missing

    for group in _hook_groups(settings):
        group["hooks"] = [hook for hook in group["hooks"] if keep(hook, "a hook")]
    if not keep(settings.get("statusLine"), "the status line"):
        del settings["statusLine"]
    for block in servers:
        for name in [name for name in block if not keep(block[name], f"the MCP server {name}")]:
            del block[name]
    return list(dict.fromkeys(dropped))
