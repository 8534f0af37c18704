"""The kinds of value that settings take."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from fumehood.settings.declare import Origin

_UNITS = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_SMALLEST_SIZE = 16 << 20


def text(value: str, origin: Origin) -> str:
    return value


def path(value: str, origin: Origin) -> Path:
    if not value:
        raise ValueError("expected a path")
    return origin.path(value)


def name(value: str, origin: Origin) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", value):
        raise ValueError("expected a name of up to 40 letters, digits, dots, dashes and underscores")
    return value.lower()


def size(value: str, origin: Origin) -> int:
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([kmgt])(?:i?b)?", value.strip().lower())
    amount = int(float(match[1]) * _UNITS[match[2]]) if match else 0
    if amount < _SMALLEST_SIZE:
        raise ValueError("expected a size of at least 16m, such as 512m or 8g")
    return amount


def show_size(amount: float) -> str:
    unit = next((unit for unit in "tgm" if amount >= _UNITS[unit]), "k")
    return f"{round(amount / _UNITS[unit], 1):g}{unit}"


def seconds(value: str, origin: Origin) -> float:
    match = re.fullmatch(r"([0-9]{1,7}(?:\.[0-9]+)?) ?([smh]?)", value.strip().lower())
    if not match:
        raise ValueError("expected seconds, or a time such as 10m or 2h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def cpus(value: str, origin: Origin) -> float:
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,3})?", value.strip()) or float(value) < 0.1:
        raise ValueError("expected a number of CPUs from 0.1 up, such as 2 or 1.5")
    return float(value)


def processes(value: str, origin: Origin) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", value.strip()) or int(value) < 64:
        raise ValueError("expected a whole number from 64 to 999999")
    return int(value)


class Destination(NamedTuple):
    host: str
    port: int | None

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def destination(value: str, origin: Origin) -> Destination:
    value = value.strip().lower()
    match = (
        re.fullmatch(r"([a-z0-9_][a-z0-9_.-]{0,252})(?::([0-9]{1,5}))?", value)
        or re.fullmatch(r"\[([0-9a-f:.]{2,45})\](?::([0-9]{1,5}))?", value)
        or re.fullmatch(r"([0-9a-f]*:[0-9a-f]*:[0-9a-f:.]{0,40})()", value)
    )
    if not match or (match[2] and not 0 < int(match[2]) < 65536):
        raise ValueError("expected HOST or HOST:PORT, such as nas.local, 192.168.1.5:5432 or [fd00::5]:443")
    return Destination(match[1].rstrip("."), int(match[2]) if match[2] else None)


class MountRequest(NamedTuple):
    source: Path
    target: Path
    writable: bool

    def __str__(self) -> str:
        target = "" if self.target == self.source else f":{self.target}"
        return f"{self.source}{target}:{'rw' if self.writable else 'ro'}"


def mount(value: str, origin: Origin) -> MountRequest:
    """PATH[:TARGET][:ro|:rw]. A target starts with / or ~, so any other colon belongs to the path."""
    paths, mode = (value[:-3], value[-2:].lower()) if value[-3:].lower() in (":ro", ":rw") else (value, "ro")
    parts = re.split(r":(?=/|~/|~$)", paths)
    if len(parts) > 2 or not parts[0]:
        raise ValueError("expected PATH[:TARGET][:ro|:rw]")
    source, target = (Path("/" + os.path.normpath(origin.path(part)).lstrip("/")) for part in (parts[0], parts[-1]))
    return MountRequest(source, target, mode == "rw")


class Variable(NamedTuple):
    name: str
    value: str | None  # None takes the host's.

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}=(hidden)"


def variable(value: str, origin: Origin) -> Variable:
    key, equals, content = value.partition("=")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key):
        raise ValueError("expected NAME or NAME=VALUE, with only letters, digits and underscores in NAME")
    return Variable(key, content if equals else None)
