"""The pins: which file of which registry, and the hash that it must have."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from fumehood.dirs import ROLES
from fumehood.errors import BuildError

PINS_FILE = ROLES / "pins.yml"
CLAUDE = "claude-code"
CONDA_CLIENT = "rattler"

Pin = Mapping[str, Any]


class File(NamedTuple):
    """One download, as the fetch role takes it."""

    pin: str
    registry: str
    package: str
    version: str
    arch: str
    build: str = ""
    sha256: str = ""


def load_pins(path: Path = PINS_FILE) -> dict[str, Any]:
    pins: dict[str, Any] = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return pins


def for_arch(value: str | Mapping[str, str], arch: str) -> str:
    return value if isinstance(value, str) else value[arch]


def _has_hashes(part: Pin) -> bool:
    hashes = (part.get("sha256") or {}).values()
    return bool(hashes) and all(re.fullmatch("[0-9a-f]{64}", str(value)) for value in hashes)


def files_of(pins: Mapping[str, Pin], names: Iterable[str], arch: str) -> list[File]:
    """Each pin's own file, then those that it needs."""
    files = []
    for name in names:
        pin = pins[name]
        parts = (pin, *pin.get("needs", ()))
        if not all(map(_has_hashes, parts)):
            problem = f"the pin {name} has a version without a valid SHA256"
            raise BuildError(problem, f"run `invoke update-pins --only {name}`")
        if arch not in pin["sha256"]:
            hint = "run `fumehood update --reset`" if name == CLAUDE else f"leave {name} out of `with`"
            raise BuildError(f"{name} has no pin for {arch}, only for {', '.join(pin['sha256'])}", hint)
        files += [
            File(
                pin=name,
                registry=pin["registry"],
                package=for_arch(part["package"], arch),
                version=part["version"],
                arch=arch,
                build=for_arch(part.get("build", ""), arch),
                sha256=part["sha256"][arch],
            )
            for part in parts
            if arch in part["sha256"]
        ]
    return files


def wanted(name: str, pin: Pin, arch: str, version: str = "") -> File:
    """What to ask the registry for: this version, or else the newest that the pin follows."""
    return File(name, pin["registry"], for_arch(pin["package"], arch), version or pin.get("follows", ""), arch)


def repinned(pin: Pin, files: Iterable[File]) -> dict[str, Any]:
    """The pin, moved to these files. The first is the pin's own."""
    parts: dict[tuple[str, str], dict[str, Any]] = {}
    for file in files:
        is_own = file.package == for_arch(pin["package"], file.arch)
        part = parts.setdefault(("" if is_own else file.package, file.version), {"package": file.package})
        part["version"] = file.version
        if file.build:
            part.setdefault("build", {})[file.arch] = file.build
        part.setdefault("sha256", {})[file.arch] = file.sha256
    own, *needs = (parts[key] for key in sorted(parts))
    kept = {key: pin[key] for key in ("registry", "package", "follows") if key in pin}
    del own["package"]
    return {**kept, **own, **({"needs": needs} if needs else {})}
