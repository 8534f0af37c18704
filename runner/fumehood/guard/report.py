"""Held changes as the user reads them."""

import difflib
from pathlib import Path

from fumehood.guard.ledger import Held, Ledger
from fumehood.guard.site import Content
from fumehood.project import within

_MOST_LINES = 20


def shown_path(project: Path, root: Path, held: Held) -> str:
    path = root / held.path
    return str(path.relative_to(project) if within(path, project) else path).replace("\n", r"\n")


def summary(project: Path, found: list[tuple[Path, Held]]) -> str:
    lines = list(dict.fromkeys(f"{shown_path(project, *pair)}: {pair[1].state}; {pair[1].reason}" for pair in found))
    more = [f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)
    return "\n  ".join(["the guard holds changes for your review:", *lines[:_MOST_LINES], *more]) if lines else ""


def _lines(content: Content | None) -> list[str]:
    if content is None:
        return []
    note = {"link": ["(a link to)"], "program": ["(executable)"], "odd": ["(too large, or not a file)"]}
    return note.get(content.kind, []) + content.data.decode(errors="backslashreplace").removesuffix("\n").split("\n")


def diff(ledger: Ledger, held: Held) -> str:
    before, after = (_lines(ledger.content(name)) for name in (held.before, held.after))
    if len(before) * len(after) > 25_000_000:  # Matching lines would take minutes.
        return "\n".join([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])
