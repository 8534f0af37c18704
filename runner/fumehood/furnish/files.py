"""Lists and reads the user's own files, through the links of a dotfiles repository but never a sandbox's."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from fumehood.exposure import Exposure
from fumehood.untrusted import DEEPEST, Tree

_EVERYTHING = Tree(Path("/"))


class Source(NamedTuple):
    path: str  # With no link in it.
    size: int
    mtime_ns: int
    executable: bool

    def open(self) -> BinaryIO:
        """Fails if a link has appeared on the way since the file was listed."""
        return _EVERYTHING.open(self.path[1:])

    def read(self) -> bytes:
        with suppress(OSError), self.open() as file:
            return file.read()
        return b""


def _source(path: str, status: os.stat_result) -> Source:
    return Source(path, status.st_size, status.st_mtime_ns, bool(status.st_mode & 0o100))


class UserFiles:
    def __init__(self, exposure: Exposure, off_limits: Callable[[str], bool] = lambda path: False) -> None:
        self._exposure = exposure
        self._off_limits = off_limits

    def _resolve(self, path: str | Path) -> tuple[str, os.stat_result] | None:
        with suppress(OSError):  # Dangling or looping.
            status, real = os.stat(path), os.path.realpath(path)
            if real == str(path) or not (self._exposure.planted_link(path) or self._off_limits(real)):
                return real, status
        return None

    def file(self, path: str | Path) -> Source | None:
        found = self._resolve(path)
        return _source(*found) if found and stat.S_ISREG(found[1].st_mode) else None

    def read(self, path: str | Path) -> bytes:
        source = self.file(path)
        return source.read() if source else b""

    def walk(self, path: str | Path, name: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, Source]]:
        """Each file at or under the path, by its name under `name`."""
        if found := self._resolve(path):
            real, status = found
            if stat.S_ISREG(status.st_mode):
                yield name, _source(real, status)
            elif stat.S_ISDIR(status.st_mode):
                yield from self._walk_folder(real, name, above)

    def _walk_folder(self, real: str, name: str, above: tuple[str, ...]) -> Iterator[tuple[str, Source]]:
        if len(above) >= DEEPEST or any(f"{folder}/".startswith(f"{real}/") for folder in above):
            return
        with suppress(OSError), os.scandir(real) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield from self.walk(entry.path, f"{name}/{entry.name}", (*above, real))
                elif entry.is_file():
                    yield f"{name}/{entry.name}", _source(entry.path, entry.stat())
                elif entry.is_dir() and entry.name != ".git":
                    yield from self._walk_folder(entry.path, f"{name}/{entry.name}", (*above, real))
