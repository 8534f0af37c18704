"""What the fetch role's modules share: their arguments, and how they report."""

import hashlib
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ansible.module_utils.basic import AnsibleModule


class FetchError(Exception):
    pass


class File(NamedTuple):
    pin: str
    registry: str
    package: str
    version: str
    arch: str
    build: str = ""
    sha256: str = ""

    def __str__(self) -> str:
        name = "" if self.registry == "url" else f"{self.package} {self.version}, "
        return f"{self.pin} ({name}{self.arch})"


class Step(NamedTuple):
    files: list[File]
    cache: Path
    folder: Path


def hash_of(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def run(*argv: str | Path, input: bytes = b"") -> bytes:
    done = subprocess.run(argv, input=input, capture_output=True)
    if done.returncode:
        raise FetchError(f"{argv[0]} failed: {done.stderr.decode(errors='replace').strip()[-1500:]}")
    return done.stdout


def perform(action: Callable[[Step], dict[str, Any]]) -> None:
    module = AnsibleModule(
        {
            "files": {"type": "list", "elements": "dict", "required": True},
            "cache": {"type": "path", "required": True},
            "folder": {"type": "path", "required": True},
        }
    )
    given = module.params
    step = Step([File(**file) for file in given["files"]], Path(given["cache"]), Path(given["folder"]))
    try:
        step.cache.mkdir(parents=True, exist_ok=True)
        step.folder.mkdir(parents=True, exist_ok=True)
        module.exit_json(**action(step))
    except (FetchError, OSError) as error:
        module.fail_json(msg=str(error))
