"""Finds the IDE that a launch came from, by the lock file that its Claude Code plugin keeps. It is only ever read."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fumehood.context import Context
from fumehood.host import claude_folder
from fumehood.project import within
from fumehood.untrusted import read_small


class Lock(NamedTuple):
    port: int
    name: str
    token: str


def launching_ide(context: Context) -> Lock | None:
    """None also for an IDE that has some other project open."""
    for folder in (claude_folder(context), context.dirs.home / ".claude"):
        with suppress(ValueError, KeyError, TypeError):
            port = int(context.env["CLAUDE_CODE_SSE_PORT"])
            lock = json.loads(read_small(folder / f"ide/{port}.lock", 1 << 16))
            opened = [Path(os.path.realpath(path)) for path in lock["workspaceFolders"] if os.path.isabs(path)]
            related = any(within(context.project, path) or within(path, context.project) for path in opened)
            if related and lock["transport"] == "ws" and 0 < port < 65536:
                return Lock(port, str(lock.get("ideName", "IDE")), str(lock.get("authToken", "")))
    return None
