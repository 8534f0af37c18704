"""Which places on the host a sandbox can write, or once could. Nothing found there is trusted."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fumehood import store
from fumehood.dirs import Dirs, digest

_MOST_LINKS = 40


def _steps(path: str) -> Iterator[tuple[str, bool]]:
    """Each real place that opening the path passes through, and whether it is a link."""
    here, ahead, links = "/", path.split("/")[::-1], 0
    while ahead and links < _MOST_LINKS:
        step = os.path.normpath(os.path.join(here, ahead.pop()))
        is_link = os.path.islink(step)
        yield step, is_link
        if is_link:
            target = os.readlink(step)
            here = "/" if target.startswith("/") else here
            ahead += target.split("/")[::-1]
            links += 1
        else:
            here = step


class Exposure:
    def __init__(self, dirs: Dirs, project: Path | None) -> None:
        self._records = dirs.data / "exposed"
        self._always = [dirs.data] + ([project] if project else [])

    @staticmethod
    def _key(place: str | Path) -> str:
        return digest(str(place), length=20)

    @cached_property
    def _keys(self) -> set[str]:
        keys = {self._key(place) for place in self._always}
        with suppress(FileNotFoundError):
            keys.update(os.listdir(self._records))
        return keys

    def record(self, place: Path) -> None:
        if not (self._records / self._key(place)).exists():
            store.save(self._records / self._key(place), {"path": str(place)})

    def reaches(self, path: str | Path) -> bool:
        """Whether a sandbox could have chosen what is at the path."""
        return any(self._key(step) in self._keys for step, _ in _steps(str(path)))

    def planted_link(self, path: str | Path) -> Path | None:
        """A link on the way to the path that a sandbox could have made."""
        links = (Path(step) for step, is_link in _steps(str(path)) if is_link)
        return next((link for link in links if self.reaches(link.parent)), None)
