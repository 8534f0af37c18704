"""Carries the host's edits of a JSON document over to the sandbox's copy, and keeps the sandbox's own."""

from typing import Any

_ABSENT: Any = object()


def merged(before: Any, host: Any, inside: Any) -> Any:
    """`before` is the host's value at the last import. Where both sides changed one thing, the host wins."""
    if host == before:
        return inside
    if isinstance(inside, dict) and (isinstance(host, dict) or (host is _ABSENT and isinstance(before, dict))):
        old, new = (side if isinstance(side, dict) else {} for side in (before, host))
        pairs = (
            (key, merged(old.get(key, _ABSENT), new.get(key, _ABSENT), inside.get(key, _ABSENT)))
            for key in inside | new
        )
        result = {key: value for key, value in pairs if value is not _ABSENT}
        return _ABSENT if host is _ABSENT and not result else result
    if isinstance(inside, list) and inside != before and (isinstance(host, list) or host is _ABSENT):
        earlier, later = (side if isinstance(side, list) else [] for side in (before, host))
        kept = [item for item in inside if item in later or item not in earlier]
        return (kept + [item for item in later if item not in earlier and item not in kept]) or host
    return host
