"""Finds the guarded files in a folder with one walk, and from then on keeps up with it by watching."""

import os
import stat
from contextlib import suppress

from fumehood.guard.git_files import GitFiles
from fumehood.guard.places import GIT_SIGNS, Kind, Places, Rules, is_git_folder, stands_out
from fumehood.guard.site import Site, join, lineage, parent
from fumehood.guard.watch import ExhaustedError, Inotify, Poller, watcher

_LONGEST_PATH = 4096  # No program of the host's reaches past it from the top.


class Survey:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.places = Places()
        self.checkouts: set[str] = set()  # The folders that hold a `.git`.
        self.guarded: set[str] = set()
        self.touched: set[str] = set()  # For the caller to empty.
        self.git_files = GitFiles(self.places)
        self.watcher: Inotify | Poller = watcher(site)
        self._unseen = {"": True}

    def _note(self, path: str, mode: int) -> None:
        kind = self.places.kind(path)
        if kind and (kind is not Kind.WAY or stat.S_ISLNK(mode) or stat.S_ISFIFO(mode)):
            self.watcher.add_file(path)
            self.guarded.add(path)
            self.touched.add(path)

    def _recognise(self, folder: str, names: set[str]) -> bool:
        """Whether it has just become a git folder."""
        if ".git" in names:
            self.checkouts.add(folder)
        if folder in self.places.git_folders or not (is_git_folder(names) or f"/{folder}".lower().endswith("/.git")):
            return False
        self.places.git_folders.add(folder)
        return True

    def _walk(self, top: str) -> None:
        ahead = [top]
        while ahead:
            folder = ahead.pop()
            with suppress(OSError), self.site.folder(folder) as descriptor:
                self.watcher.add_folder(folder, descriptor)  # First, so that nothing falls between the two.
                with os.scandir(descriptor) as listing:
                    entries = list(listing)
                self._recognise(folder, {entry.name.lower() for entry in entries})
                plain = self.places.is_plain(folder)
                for path in self.git_files.found(folder, descriptor, entries):
                    self.watcher.add_file(path)
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        if len(path := join(folder, entry.name)) < _LONGEST_PATH:
                            ahead.append(path)
                    elif not entry.is_file(follow_symlinks=False):
                        with suppress(OSError):
                            self._note(join(folder, entry.name), entry.stat(follow_symlinks=False).st_mode)
                    elif not plain or stands_out(entry.name):
                        self._note(join(folder, entry.name), stat.S_IFREG)

    def _look(self, path: str, may_be_folder: bool) -> None:
        folder, _, name = path.rpartition("/")
        if name.lower() in GIT_SIGNS or name.lower() == ".git":
            names = {other.lower() for other in self.site.names(folder)}
            if self._recognise(folder, names):
                self._walk(folder)
        if not may_be_folder and self.places.kind(path) is None:
            return
        status = self.site.stat(path) if path else None
        if may_be_folder and (status is None or stat.S_ISDIR(status.st_mode)):
            self.touched.update(known for known in self.guarded if not path or known.startswith(f"{path}/"))
            self._walk(path)
        if path in self.guarded:
            self.touched.add(path)
        if status and not stat.S_ISDIR(status.st_mode):
            self._note(path, status.st_mode)

    def refresh(self) -> None:
        changes, self._unseen = self._unseen | self.watcher.changes(), {}
        try:
            for path, may_be_folder in changes.items():
                covered = path and (changes.get("") or any(changes.get(above) for above in lineage(parent(path))))
                if not covered:
                    self._look(path, may_be_folder)
                if self.git_files.changed(path, written=path not in self.watcher.only_touched):
                    self.watcher.add_file(path)
        except ExhaustedError:
            self.watcher.close()
            self.watcher = Poller(self.site)
            self._look("", True)
            self.git_files.changed("", written=True)

    def follow(self, rules: Rules) -> bool:
        """Guard what these rules name. Returns whether any is new."""
        new = self.places.follow(rules)
        for place in new:
            self._unseen |= dict.fromkeys(lineage(place), False) | self._unseen
            self._unseen[place] = self._unseen.get(place, False) or rules[place] != {Kind.WAY}
        if new:
            self.refresh()
        return bool(new)

    def checkout_of(self, path: str) -> str:
        return next((folder for folder in lineage(parent(path)) if folder in self.checkouts), "")
