"""Tells which names have changed: by inotify where there is one, and by looking again where there is not."""

import ctypes
import errno
import os
import select
import struct
import time
from contextlib import suppress

from fumehood.guard.site import LIBC, Site, join, parent

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVES, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_OVERFLOW, _IGNORED, _DONT_FOLLOW, _MASK_ADD, _IS_FOLDER = 0x4000, 0x8000, 0x2000000, 0x20000000, 0x40000000
_EVENT = struct.Struct("iIII")
_SHORTEST_PAUSE = 0.05


class ExhaustedError(Exception):
    """The system grants no more watches."""


class Poller:
    """Compares each watched folder and file with how it was."""

    prompt = False
    only_touched: frozenset[str] = frozenset()

    def __init__(self, site: Site) -> None:
        self._site = site
        self._folders: dict[str, tuple[object, dict[str, int]]] = {}
        self._files: dict[str, object] = {}
        self._pause = _SHORTEST_PAUSE

    def _mark(self, path: str) -> object:
        with suppress(OSError):
            status = os.lstat(f"{self._site.root}/{path}")
            # A second change within the same tick of the clock would leave no trace.
            settled = time.time_ns() - status.st_ctime_ns > 50_000_000
            return (status.st_ino, status.st_ctime_ns) if settled else object()
        return None

    def _listing(self, path: str) -> dict[str, int]:
        with suppress(OSError), self._site.folder(path) as folder, os.scandir(folder) as entries:
            return {entry.name: entry.inode() for entry in entries}
        return {}

    def add_folder(self, path: str, descriptor: int) -> None:
        self._folders[path] = (self._mark(path), self._listing(path))

    def add_file(self, path: str) -> None:
        self._files[path] = self._mark(path)

    def wait(self, seconds: float | None) -> None:
        time.sleep(self._pause)

    def changes(self) -> dict[str, bool]:
        """Each changed path, and whether it may be a folder. The root stands for everything."""
        started, found = time.monotonic(), {}
        for path, mark in self._files.items():
            if (now := self._mark(path)) != mark:
                self._files[path], found[path] = now, False
        for path, (mark, before) in list(self._folders.items()):
            if (now := self._mark(path)) != mark:
                after = self._listing(path)
                found |= {join(path, name): True for name, _ in before.items() ^ after.items()}
                self._folders[path] = (now, after)
        self._pause = max(_SHORTEST_PAUSE, 4 * (time.monotonic() - started))
        return found

    def close(self) -> None:
        pass


class Inotify:
    """Watches folders for names alone, so that a build's writes cost nothing, and chosen files for any write."""

    prompt = True

    def __init__(self, site: Site) -> None:
        self._site = site
        self._descriptor = LIBC.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if hasattr(LIBC, "inotify_init1") else -1
        if self._descriptor < 0:
            raise ExhaustedError
        self._folders: dict[int, str] = {}
        self._files: dict[int, set[str]] = {}
        self.only_touched: frozenset[str] = frozenset()  # Of the last changes, those to a time, a mode or a link count.

    def _add(self, place: str, mask: int) -> int:
        watch: int = LIBC.inotify_add_watch(self._descriptor, os.fsencode(place), mask | _MASK_ADD)
        if watch < 0 and ctypes.get_errno() in (errno.ENOSPC, errno.ENOMEM):
            raise ExhaustedError
        return watch

    def add_folder(self, path: str, descriptor: int) -> None:
        self._folders[self._add(f"/proc/self/fd/{descriptor}", _CREATE | _DELETE | _MOVES | _ATTRIB)] = path

    def add_file(self, path: str) -> None:
        """The watch is on the file itself, so it also sees a write through a hard link."""
        with suppress(OSError), self._site.folder(parent(path)) as folder:
            place = f"/proc/self/fd/{folder}/{os.path.basename(path)}"
            watch = self._add(place, _MODIFY | _ATTRIB | _CLOSE_WRITE | _DONT_FOLLOW)
            if watch >= 0 and watch not in self._folders:
                self._files.setdefault(watch, set()).add(path)

    def wait(self, seconds: float | None) -> None:
        ready = select.poll()
        ready.register(self._descriptor, select.POLLIN)
        ready.poll(None if seconds is None else seconds * 1000)

    def changes(self) -> dict[str, bool]:
        found: dict[str, bool] = {}
        written: set[str] = set()
        data, offset = b"", 0
        with suppress(BlockingIOError):
            for _ in range(64):  # A flood must not keep what has been read from being judged.
                data += os.read(self._descriptor, 1 << 16)
        while offset < len(data):
            watch, mask, _, size = _EVENT.unpack_from(data, offset)
            offset += _EVENT.size + size
            name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
            paths = list(self._files.get(watch, ()))
            if mask & _OVERFLOW:
                found[""] = True
            elif name and watch in self._folders:
                paths.append(join(self._folders[watch], name))
            for path in paths:
                found[path] = found.get(path, False) or bool(mask & _IS_FOLDER)
            written.update(paths if mask != _ATTRIB else ())
            if mask & _IGNORED:
                self._folders.pop(watch, None)
                self._files.pop(watch, None)
        self.only_touched = frozenset(found.keys() - written)
        return found

    def close(self) -> None:
        os.close(self._descriptor)


def watcher(site: Site) -> Inotify | Poller:
    try:
        return Inotify(site)
    except ExhaustedError:
        return Poller(site)
