"""Reads and writes in folders that a sandbox can change under our hands: no link is followed, and no FIFO waited on."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
DEEPEST = 32


def _open_plain(name: str | Path, folder: int | None = None) -> BinaryIO:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(f"{name} is not a plain file")
    return open(descriptor, "rb")


def read_small(path: Path, limit: int = 8192) -> bytes:
    """The start of a plain file; empty for anything else."""
    with suppress(OSError), _open_plain(path) as file:
        return file.read(limit)
    return b""


class Tree:
    """A folder whose own place is ours, and whose content is not. Names are relative to it."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def _folder(self, parts: tuple[str, ...], *, create: bool = False) -> Iterator[int]:
        descriptor = os.open(self.root, _FOLDER)
        try:
            for part in parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, 0o700, dir_fd=descriptor)
                parent, descriptor = descriptor, os.open(part, _FOLDER, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def _beside(self, name: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        *parents, last = PurePosixPath(name).parts
        with self._folder(tuple(parents), create=create) as folder:
            yield folder, last

    def stat(self, name: str) -> os.stat_result | None:
        with suppress(OSError), self._beside(name) as (folder, last):
            return os.stat(last, dir_fd=folder, follow_symlinks=False)
        return None

    def open(self, name: str) -> BinaryIO:
        with self._beside(name) as (folder, last):
            return _open_plain(last, folder)

    def names(self, name: str) -> list[str]:
        with suppress(OSError), self._folder(PurePosixPath(name).parts) as folder:
            return os.listdir(folder)
        return []

    def files(self, name: str, depth: int = DEEPEST) -> Iterator[tuple[str, os.stat_result]]:
        """The plain files under a folder."""
        found = []
        with suppress(OSError), self._folder(PurePosixPath(name).parts) as folder, os.scandir(folder) as entries:
            found = [(f"{name}/{entry.name}", entry.stat(follow_symlinks=False)) for entry in entries]
        for child, status in found:
            if stat.S_ISREG(status.st_mode):
                yield child, status
            elif stat.S_ISDIR(status.st_mode) and depth > 1:
                yield from self.files(child, depth - 1)

    def write(self, name: str, content: BinaryIO, *, mode: int = 0o600, mtime_ns: int | None = None) -> None:
        """Replace the file whole."""
        draft = f".{os.urandom(8).hex()}.draft"
        with self._beside(name, create=True) as (folder, last):
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb") as file:
                    file.writelines(iter(lambda: content.read(1 << 20), b""))
                    file.flush()
                    if mtime_ns is not None:
                        os.utime(file.fileno(), ns=(mtime_ns, mtime_ns))
                os.rename(draft, last, src_dir_fd=folder, dst_dir_fd=folder)
            except BaseException:
                with suppress(OSError):
                    os.unlink(draft, dir_fd=folder)
                raise

    def move(self, name: str, new_name: str) -> None:
        with self._beside(name) as (old, old_last), self._beside(new_name, create=True) as (new, new_last):
            os.rename(old_last, new_last, src_dir_fd=old, dst_dir_fd=new)

    def remove(self, name: str) -> None:
        with suppress(OSError), self._beside(name) as (folder, last):
            os.unlink(last, dir_fd=folder)
