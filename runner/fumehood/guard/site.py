"""Reads and replaces files in a folder where the sandbox, the user and their editor are all at work."""

import ctypes
import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from fumehood.untrusted import Tree

LARGEST = 8 << 20
LIBC = ctypes.CDLL(None, use_errno=True)
_EXCHANGE = getattr(LIBC, "renameatx_np" if sys.platform == "darwin" else "renameat2", None)
_SWAP = 2  # RENAME_EXCHANGE on Linux, RENAME_SWAP on macOS.
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class Content(NamedTuple):
    kind: str  # file, program, link; or odd, for what is too large or not a file. Its data then only identifies it.
    data: bytes
    mode: int = 0o644

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.mode:o}-{hashlib.sha256(self.data).hexdigest()}"

    @property
    def text(self) -> str:
        return os.fsdecode(self.data)

    @property
    def stays_aside(self) -> bool:
        """What cannot be stored stays where it is, under a harmless name. A FIFO holds nothing, and hangs git."""
        return self.kind == "odd" and self != FIFO

    @property
    def is_plain(self) -> bool:
        return self.kind in ("file", "program")


def data_id(content_id: str) -> str:
    """The same whatever the file's mode, which git does not keep."""
    return content_id.rpartition("-")[2]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def lineage(path: str) -> Iterator[str]:
    """The path and each folder above it, short of the root."""
    while path:
        yield path
        path = parent(path)


FIFO = Content("odd", b"a FIFO\n")


def _odd(status: os.stat_result) -> Content:
    if stat.S_ISFIFO(status.st_mode):
        return FIFO
    return Content("odd", f"{status.st_size} bytes, inode {status.st_ino}, time {status.st_mtime_ns}\n".encode())


def read_open(descriptor: int) -> Content:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST:
        return _odd(status)
    data = os.pread(descriptor, status.st_size + 4096, 0)
    return Content("program" if status.st_mode & 0o100 else "file", data, status.st_mode & 0o777)


def _read(folder: int, name: str) -> Content | None:
    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
    if stat.S_ISDIR(status.st_mode):
        return None
    if stat.S_ISLNK(status.st_mode):
        return Content("link", os.fsencode(os.readlink(name, dir_fd=folder)))
    if stat.S_ISREG(status.st_mode):
        with suppress(PermissionError):
            descriptor = os.open(name, _FILE, dir_fd=folder)
            try:
                return read_open(descriptor)
            finally:
                os.close(descriptor)
    return _odd(status)


def _create(folder: int, name: str, content: Content) -> None:
    if content.kind == "link":
        os.symlink(content.text, name, dir_fd=folder)
        return
    with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
        file.write(content.data)
        os.fchmod(file.fileno(), content.mode)


def _open_up(folder: int) -> None:
    if (mode := os.fstat(folder).st_mode) & 0o700 != 0o700:
        os.fchmod(folder, stat.S_IMODE(mode) | 0o700)


class Site(Tree):
    @contextmanager
    def folder(self, path: str) -> Iterator[int]:
        """Git can work in a folder that it may enter and not list, so such a folder is made listable again.

        So is a closed `.git` or `.claude`, which the user would be sure to open.
        """
        descriptor, ours = -1, False
        try:
            for part in (str(self.root), *filter(None, path.split("/"))):
                ours = ours or part.lower() in (".git", ".claude")
                above = None if descriptor < 0 else descriptor
                try:
                    descriptor = os.open(part, _FOLDER, dir_fd=above)
                except PermissionError:
                    mode = os.stat(part, dir_fd=above, follow_symlinks=False).st_mode
                    if not (mode & stat.S_IXUSR or ours):
                        raise
                    with suppress(NotImplementedError, ValueError):  # It has become a link.
                        os.chmod(part, stat.S_IMODE(mode) | 0o500, dir_fd=above, follow_symlinks=False)
                    descriptor = os.open(part, _FOLDER, dir_fd=above)
                if above is not None:
                    os.close(above)
            yield descriptor
        finally:
            if descriptor >= 0:
                os.close(descriptor)

    def open_up(self, path: str) -> None:
        """A sandbox may have made the folder read-only."""
        with self.folder(path) as folder:
            _open_up(folder)

    def read(self, path: str) -> Content | None:
        """None for a folder, too."""
        with suppress(OSError), self.folder(parent(path)) as folder:
            return _read(folder, os.path.basename(path))
        return None

    def put(self, path: str, content: Content | None) -> None:
        """Make the path hold this, whatever it holds now."""
        if content is not None:
            with self._beside(path, create=True):
                pass
        with suppress(FileNotFoundError), self.displace(path, content):
            pass

    @contextmanager
    def displace(self, path: str, content: Content | None) -> Iterator[str | None]:
        """Put the content in place, and yield where the old file now is. It goes when the block ends well.

        The two are exchanged in one step, so a save that lands at the last moment is never overwritten unseen.
        """
        name, aside = os.path.basename(path), f"set-aside-{os.urandom(6).hex()}"
        with self.folder(parent(path)) as folder:
            _open_up(folder)
            if content is None:
                os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
            elif not self._exchange(folder, name, aside, content):
                yield None
                return
            yield join(parent(path), aside)
            old = _read(folder, aside)
            if old and not old.stays_aside:
                os.unlink(aside, dir_fd=folder)

    @staticmethod
    def _exchange(folder: int, name: str, aside: str, content: Content) -> bool:
        """Whether there was an old file."""
        draft = f"{aside}.new"
        try:
            _create(folder, draft, content)
            if _EXCHANGE and _EXCHANGE(folder, os.fsencode(draft), folder, os.fsencode(name), _SWAP) == 0:
                os.rename(draft, aside, src_dir_fd=folder, dst_dir_fd=folder)
                return True
        except OSError:
            with suppress(OSError):
                os.unlink(draft, dir_fd=folder)
            raise
        existed = False
        with suppress(FileNotFoundError):
            os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
            existed = True
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        return existed
