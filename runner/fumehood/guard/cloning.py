"""Copies a folder quickly, following no link, while a sandbox may be changing it."""

import os
import shutil
import stat
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from fumehood.guard.site import Site, join

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_BLOCK = 1 << 30
_READ_AHEAD = 1 << 16
_OPEN_AT_ONCE, _BATCH, _MOST_WORKERS = 64, 2000, 8


def _pour(source: int, target: int, size: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # Where the file system can, this shares the blocks.
            while size > 0 and (done := os.copy_file_range(source, target, _BLOCK)):
                size -= done
            return
    with open(source, "rb", closefd=False) as reader, open(target, "wb", closefd=False) as writer:
        shutil.copyfileobj(reader, writer, 1 << 20)


def _copy_file(name: str, source: int, into: int) -> None:
    status = os.fstat(source)
    if stat.S_ISREG(status.st_mode):
        target = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o777, dir_fd=into)
        try:
            _pour(source, target, status.st_size)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        finally:
            os.close(target)


def _copy_files(names: list[str], folder: int, into: int) -> None:
    """The disk is asked for all of them first. Waiting for each in turn takes over twice as long."""
    sources: dict[str, int] = {}
    try:
        for name in names:
            try:
                sources[name] = os.open(name, _READ, dir_fd=folder)
            except FileNotFoundError:
                continue
            if sys.platform == "linux":
                os.posix_fadvise(sources[name], 0, _READ_AHEAD, os.POSIX_FADV_WILLNEED)
        for name, source in sources.items():
            _copy_file(name, source, into)
    finally:
        for source in sources.values():
            os.close(source)


def _linked(name: str, folder: int, into: int) -> bool:
    with suppress(OSError):
        os.link(name, name, src_dir_fd=folder, dst_dir_fd=into, follow_symlinks=False)
        return True
    return False


def _copy_entries(entries: "list[os.DirEntry[str]]", folder: int, into: int, link: bool) -> None:
    names = []
    for entry in entries:
        if entry.is_file(follow_symlinks=False):
            if not (link and _linked(entry.name, folder, into)):
                names.append(entry.name)
        elif entry.is_symlink() and not link:
            with suppress(FileNotFoundError):
                os.symlink(os.readlink(entry.name, dir_fd=folder), entry.name, dir_fd=into)
    for start in range(0, len(names), _OPEN_AT_ONCE):
        _copy_files(names[start : start + _OPEN_AT_ONCE], folder, into)


def _copy_some(
    source: Path, below: str, target: Path, without: Collection[str], link: bool, ahead: list[str]
) -> list[str]:
    """Copy a batch of files from these folders and those below. Returns the folders that are left."""
    site, copied = Site(source), 0
    while ahead and copied < _BATCH:
        path = ahead.pop()
        (target / path).mkdir(exist_ok=True)
        into = os.open(target / path, os.O_RDONLY)
        try:
            with suppress(FileNotFoundError), site.folder(join(below, path)) as folder, os.scandir(folder) as listing:
                entries = [entry for entry in listing if join(path, entry.name) not in without]
                ahead += [join(path, entry.name) for entry in entries if entry.is_dir(follow_symlinks=False)]
                _copy_entries(entries, folder, into, link)
                copied += len(entries)
        except OSError as error:
            name = "" if error.filename == os.path.basename(path) else error.filename
            raise OSError(error.errno, error.strerror, str(source / path / (name or ""))) from None
        finally:
            os.close(into)
    return ahead


def _spread(workers: int) -> None:
    """Some kernels leave busy workers on one core for seconds, so each takes its own share of the cores."""
    from multiprocessing import current_process

    if sys.platform == "linux":
        with suppress(OSError):
            number = int(current_process().name.rpartition("-")[2])
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[number % workers :: workers])


def clone(source: Path, target: Path, *, without: Collection[str] = (), link: bool = False, below: str = "") -> None:
    """`link` makes hard links where it can, for a target that nobody will write. `below` picks a subfolder."""
    copy_some = partial(_copy_some, source, below, target, without, link)
    if not (ahead := copy_some([""])):
        return
    from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
    from multiprocessing import get_context

    # Processes, since threads would spend their time handing over the interpreter's lock.
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    with ProcessPoolExecutor(workers, get_context("fork"), _spread, (workers,)) as pool:
        running: set[Future[list[str]]] = set()
        while ahead or running:
            shares = max(1, 2 * workers - len(running))
            running |= {pool.submit(copy_some, ahead[start::shares]) for start in range(min(shares, len(ahead)))}
            done, running = wait(running, return_when=FIRST_COMPLETED)
            ahead = [path for batch in done for path in batch.result()]
