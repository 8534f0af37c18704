"""The log of where a sandbox connected. It holds hosts and counts, never a path, a header or a body."""

import threading
import time
from collections import deque
from pathlib import Path
from typing import Any

from fumehood.dirs import Dirs
from fumehood.egress.refusal import RefusedError
from fumehood.settings.values import Destination

MOST_ROWS = 500
MOST_EVENTS = 1000
OTHERS = "(others)"


def last_log(dirs: Dirs, project: Path) -> Path:
    return dirs.project(project) / "net.json"


class Row:
    def __init__(self, host: str, verdict: str) -> None:
        self.host, self.verdict, self.why = host, verdict, ""
        self.count = self.sent = self.received = 0

    def add(self, sent: int, received: int) -> None:
        self.sent += sent
        self.received += received


class Traffic:
    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], Row] = {}
        self._events: deque[dict[str, Any]] = deque(maxlen=MOST_EVENTS)
        self._untold: dict[str, None] = {}
        self._changing = threading.Lock()
        self.total = 0

    def note(self, target: Destination | None, verdict: str, why: str = "") -> Row:
        host = str(target or "(unknown)")
        with self._changing:
            self.total += 1
            self._events.append(
                {"number": self.total, "time": time.time(), "host": host, "verdict": verdict, "why": why}
            )
            if (host, verdict) not in self._rows and len(self._rows) >= MOST_ROWS:
                host, why = OTHERS, ""
            row = self._rows.setdefault((host, verdict), Row(host, verdict))
            row.count, row.why = row.count + 1, why
            if verdict == "blocked" and target:
                self._untold[host.removesuffix(":443").removesuffix(":80")] = None
            return row

    def refused(self, target: Destination | None, refusal: RefusedError) -> None:
        self.note(target, refusal.verdict, str(refusal))

    def rows(self) -> list[dict[str, Any]]:
        with self._changing:
            return [dict(vars(row)) for row in self._rows.values()]

    def events(self, after: int = 0) -> list[dict[str, Any]]:
        with self._changing:
            return [event for event in self._events if event["number"] > after]

    def newly_blocked(self) -> list[str]:
        with self._changing:
            hosts, self._untold = list(self._untold), {}
            return hosts
