"""Puts files in the cache under the hash that they should have. Nothing here trusts that they do."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible.module_utils.pin_registries import REGISTRIES
from ansible.module_utils.pin_step import FetchError, File, Step, perform

UNUSED_FOR = 60 * 24 * 3600


def download(step: Step) -> dict[str, Any]:
    lacking: dict[tuple[str, str], list[File]] = {}
    for file in step.files:
        if (step.cache / file.sha256).exists():
            (step.cache / file.sha256).touch()
        else:
            lacking.setdefault((file.pin, file.arch), []).append(file)

    def save(files: list[File]) -> None:
        with tempfile.TemporaryDirectory(dir=step.folder) as folder:
            try:
                paths = REGISTRIES[files[0].registry](step.folder).download(files, Path(folder))
            except FetchError as error:
                raise FetchError(f"cannot download {files[0]}: {error}") from error
            for file, path in zip(files, paths, strict=True):
                path.replace(step.cache / file.sha256)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, lacking.values()))
    for path in step.cache.iterdir():
        if path.stat().st_mtime < time.time() - UNUSED_FOR:
            path.unlink()
    return {"changed": bool(lacking)}


if __name__ == "__main__":
    perform(download)
