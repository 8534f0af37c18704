"""Keeps track of which refs, indexes and objects have changed, so that only those are screened."""

import os
import re
import time

from fumehood.guard.places import Places
from fumehood.guard.site import Site, join, lineage

_LOOSE = re.compile(r"(.*/)?objects/[0-9a-f]{2}/[^/]+", re.I | re.S)
_CLOCK_NS = 2 * 10**9  # The coarsest that file systems keep.


class GitFiles:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._inodes: dict[str, int] = {}  # Of the folders of objects. A file in one that was moved in looks old.
        self.moved: set[str] = set()  # The git folders with a changed ref or index; for the caller to empty.
        self.restart()

    def restart(self, unwatched_since_ns: int | None = None) -> None:
        """The objects are in order; or were, when the watch was lost."""
        self.stirred = self._unwatched = unwatched_since_ns is not None
        self._since_ns = (unwatched_since_ns or time.time_ns()) - _CLOCK_NS
        self._written: set[str] = set()
        self._given: dict[str, tuple[int, int]] = {}

    def _watched_itself(self, path: str) -> bool:
        """A write in place raises no event in the file's folder. Loose objects are too many, and are read-only."""
        return self._places.names_content(path) or (self._places.holds_objects(path) and not _LOOSE.fullmatch(path))

    def _note_move(self, path: str) -> None:
        """A linked worktree's git folder lies in the repository's."""
        self.moved |= self._places.git_folders.intersection((*lineage(path), ""))

    def found(self, folder: str, descriptor: int, entries: "list[os.DirEntry[str]]") -> list[str]:
        """A folder was walked. Returns the files in it to watch."""
        has_objects = self._places.holds_objects(folder)
        if not (has_objects or self._places.names_content(join(folder, "HEAD"))):
            return []
        paths = [join(folder, entry.name) for entry in entries if entry.is_file(follow_symlinks=False)]
        if not has_objects:
            self._note_move(folder)
        elif self._inodes.get(folder) != (inode := os.fstat(descriptor).st_ino):
            self._inodes[folder] = inode
            self._written.update(paths)
        return list(filter(self._watched_itself, paths))

    def changed(self, path: str, *, written: bool) -> bool:
        """The root stands for lost events. Returns whether it is a file to watch."""
        self.stirred = True
        self._unwatched |= not path
        if self._places.names_content(path):
            self._note_move(path)
        if written and self._places.holds_objects(path):
            self._written.add(path)
        return self._watched_itself(path)

    def _is_suspect(self, path: str, status: os.stat_result) -> bool:
        """Git touches a pack when it finds an object there, and packs can be huge, so there the watch decides."""
        if path in self._given:
            return self._given[path] != (status.st_ino, status.st_ctime_ns)
        is_recent = status.st_ctime_ns >= self._since_ns
        return path in self._written or (is_recent and (self._unwatched or bool(_LOOSE.fullmatch(path))))

    def objects(self, site: Site, git_folder: str) -> list[str]:
        """The files that may have been written, from the top of `objects`. Each is given once for each change."""
        top = join(git_folder, "objects")
        found = [pair for pair in (site.files(top, depth=3) if self.stirred else ()) if self._is_suspect(*pair)]
        self._given |= {path: (status.st_ino, status.st_ctime_ns) for path, status in found}
        return [path[len(top) + 1 :] for path, _ in found]
