"""Finds versions, and gives our hash only to a file that has the digest which its publisher gives."""

import tempfile
from pathlib import Path
from typing import Any

from ansible.module_utils.pin_registries import REGISTRIES
from ansible.module_utils.pin_step import FetchError, File, Step, hash_of, perform


def resolve(step: Step) -> dict[str, Any]:
    """Answer with the files that were found, and with why each of the others was not."""
    found: list[File] = []
    missing: dict[str, str] = {}
    for wanted in step.files:
        registry = REGISTRIES[wanted.registry](step.folder)
        with tempfile.TemporaryDirectory(dir=step.folder) as folder:
            try:
                published = registry.resolve(wanted)
                paths = registry.download([item.file for item in published], Path(folder))
            except FetchError as error:
                missing[wanted.pin] = str(error)
                continue
            for (file, algorithm, digest), path in zip(published, paths, strict=True):
                if algorithm not in ("sha256", "sha512") or hash_of(path, algorithm) != digest:
                    raise FetchError(f"{file} does not have the {algorithm} digest that its publisher gives")
                found.append(file._replace(sha256=hash_of(path)))
                path.replace(step.cache / found[-1].sha256)
    return {"changed": False, "answer": {"found": [file._asdict() for file in found], "missing": missing}}


if __name__ == "__main__":
    perform(resolve)
