"""Files that fumehood stores: private, versioned, and written whole or not at all."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from fumehood.errors import FumehoodError

FORMAT = 1


def make_private(folder: Path) -> Path:
    """Create the folder, and any missing parents, for the user alone."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
    return folder


def folder_size(top: Path) -> int:
    total = 0
    for folder, _, files in os.walk(top):
        for file in files:
            with suppress(OSError):
                total += os.lstat(os.path.join(folder, file)).st_size
    return total


def remove_folder(top: Path) -> None:
    """If it is there. A sandbox may have made folders in it read-only."""
    import shutil

    for folder, children, _ in os.walk(top):
        for child in (Path(folder, name) for name in children):
            if not child.is_symlink():
                child.chmod(0o700)
    with suppress(FileNotFoundError):
        shutil.rmtree(top)


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    draft = make_private(path.parent) / f".{os.urandom(8).hex()}.draft"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(path: Path, record: Mapping[str, Any], *, durable: bool = True) -> None:
    write_atomically(path, json.dumps({"format": FORMAT, **record}, indent=1).encode() + b"\n", durable=durable)


def load(path: Path) -> dict[str, Any]:
    """The stored record; empty if there is none."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version = record.pop("format")
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FumehoodError(f"{path} is damaged", "restore it from a backup, or delete it to start afresh") from error
    if version != FORMAT:
        raise FumehoodError(f"{path} has format {version}, and this release reads {FORMAT}", "upgrade fumehood")
    return record


def try_lock(path: Path, *, wait: bool = False) -> BinaryIO | None:
    """An exclusive lock that lasts while the file is open. Its holder removes the file before closing it."""
    make_private(path.parent)
    while True:
        file = open(path, "ab")  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            file.close()
            return None
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()  # The last holder removed it meanwhile.


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold an exclusive lock that ends with the process and leaves no file."""
    if (lock := try_lock(path)) is None:
        on_wait()
        lock = try_lock(path, wait=True)
    assert lock
    with lock:
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
