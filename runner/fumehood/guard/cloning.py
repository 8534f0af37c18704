"""Copies a folder quickly, following no link, while a sandbox may be changing it."""

import os
import shutil
import stat
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from fumehood.guard.site import Site, join

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_BLOCK = 1 << 30


def _pour(source: int, target: int, size: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # Where the file system can, this shares the blocks.
            while size > 0 and (done := os.copy_file_range(source, target, _BLOCK)):
                size -= done
            return
    with open(source, "rb", closefd=False) as reader, open(target, "wb", closefd=False) as writer:
        shutil.copyfileobj(reader, writer, 1 << 20)


def _copy_file(name: str, source_folder: int, target_folder: int) -> None:
    source = os.open(name, _READ, dir_fd=source_folder)
    try:
        status = os.fstat(source)
        if stat.S_ISREG(status.st_mode):
            target = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o777, dir_fd=target_folder)
            try:
                _pour(source, target, status.st_size)
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            finally:
                os.close(target)
    finally:
        os.close(source)


def clone(source: Path, target: Path, *, without: Collection[str] = (), link: bool = False) -> None:
    """`link` makes hard links where it can, for a target that nobody will write."""
    site = Site(source)

    def copy_folder(path: str) -> list[str]:
        below = []
        (target / path).mkdir(exist_ok=True)
        into = os.open(target / path, os.O_RDONLY)
        try:
            with suppress(FileNotFoundError), site.folder(path) as folder, os.scandir(folder) as entries:
                for entry in entries:
                    if (child := join(path, entry.name)) in without:
                        continue
                    if entry.is_dir(follow_symlinks=False):
                        below.append(child)
                    else:
                        copy_entry(entry, child, folder, into)
        finally:
            os.close(into)
        return below

    def copy_entry(entry: "os.DirEntry[str]", path: str, folder: int, into: int) -> None:
        try:
            if entry.is_symlink():
                if not link:
                    os.symlink(os.readlink(entry.name, dir_fd=folder), entry.name, dir_fd=into)
            elif entry.is_file(follow_symlinks=False):
                if link:
                    with suppress(OSError):
                        return os.link(
                            entry.name, entry.name, src_dir_fd=folder, dst_dir_fd=into, follow_symlinks=False
                        )
                _copy_file(entry.name, folder, into)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(source / path)) from None
        return None

    level = [""]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        while level:
            level = [child for below in pool.map(copy_folder, level) for child in below]
