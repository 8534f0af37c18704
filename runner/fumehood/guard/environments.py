"""Which of the host's `.venv` and `node_modules` would not work inside, and so must be kept from harm."""

import os
import sys
from pathlib import Path

from fumehood.untrusted import read_small

_IMAGE_PYTHON = ("/usr/bin", "3.13")
# These mean add-ons built for one Node, or links into a store that the sandbox lacks.
_TIED_TO_HOST = ("nan", "bindings", "node-gyp-build", "node-addon-api", ".modules.yaml")
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


def _venv_is_foreign(folder: Path, same_system: bool) -> bool:
    lines = (line.partition("=") for line in os.fsdecode(read_small(folder / "pyvenv.cfg")).splitlines())
    facts = {key.strip(): value.strip() for key, _, value in lines}
    home, version = facts.get("home", ""), facts.get("version") or facts.get("version_info", "")
    if home == _IMAGE_PYTHON[0] and f"{version}.".startswith(f"{_IMAGE_PYTHON[1]}."):
        return not same_system and os.path.exists(f"{home}/python{_IMAGE_PYTHON[1]}")
    # One whose Python the host lacks was made inside.
    return os.path.isdir(folder / "conda-meta") or (bool(home) and "\0" not in home and os.path.isdir(home))


def foreign_environments(project: Path, arch: str) -> list[Path]:
    same_system = sys.platform == "linux" and os.uname().machine == _MACHINES.get(arch)
    venv, modules = project / ".venv", project / "node_modules"
    found = []
    if is_real_folder(venv) and _venv_is_foreign(venv, same_system):
        found.append(venv)
    if is_real_folder(modules) and (not same_system or any(os.path.lexists(modules / n) for n in _TIED_TO_HOST)):
        found.append(modules)
    return found


def is_real_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
