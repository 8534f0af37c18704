"""Whether a file's content comes from a commit that the host already had.

The sandbox can rewrite any object, so only the commit ids noted before a session are believed, and every object on
the way from them is checked against its id.
"""

import hashlib
import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fumehood import store
from fumehood.errors import FumehoodError
from fumehood.guard import refs
from fumehood.guard.checkout import Checkout
from fumehood.guard.plain_git import PlainGit, make_repository
from fumehood.guard.site import LARGEST, Content, Site, join
from fumehood.guard.trees import Change
from fumehood.programs import Programs

_SEARCH_SECONDS = 2
_OLD_TIPS, _NEW_COMMITS, _NEW_FILES = 200, 1000, 100


def _object_id(kind: bytes, data: bytes, length: int) -> str:
    return hashlib.new("sha1" if length == 40 else "sha256", b"%s %d\0%s" % (kind, len(data), data)).hexdigest()


class _Objects:
    def __init__(self, git: "subprocess.Popen[bytes]", length: int) -> None:
        self._git, self._length = git, length
        self._trees: dict[tuple[str, bytes], tuple[bytes, str]] = {}

    def read(self, name: str) -> bytes:
        """Empty unless it is there and genuine."""
        assert self._git.stdin and self._git.stdout
        self._git.stdin.write(f"{name}\n".encode())
        self._git.stdin.flush()
        header = self._git.stdout.readline().split()
        if len(header) != 3:
            return b""
        if int(header[2]) > LARGEST:
            raise OSError("the object is too large")
        data = self._git.stdout.read(int(header[2]) + 1)[:-1]
        return data if _object_id(header[1], data, self._length) == name else b""

    def _entry(self, tree: str, name: bytes) -> tuple[bytes, str]:
        if (tree, name) not in self._trees:
            entries = re.finditer(rb"(\d+) ([^\0]+)\0(.{%d})" % (self._length // 2), self.read(tree), re.S)
            self._trees[tree, name] = next(((e[1], e[3].hex()) for e in entries if e[2] == name), (b"", ""))
        return self._trees[tree, name]

    def holds(self, tips: Iterable[str], path: str, content: Content) -> bool:
        blob = _object_id(b"blob", content.data, self._length)
        if self.read(blob) != content.data:
            return False
        ahead = deque(tips)
        seen = set(ahead)
        while ahead:
            header = self.read(ahead.popleft()).partition(b"\n\n")[0].decode(errors="replace")
            mode, found = b"", header[5 : 5 + self._length] if header.startswith("tree ") else ""
            for part in path.encode(errors="surrogateescape").split(b"/"):
                mode, found = self._entry(found, part) if found else (b"", "")
            if found == blob and (mode == b"120000") == (content.kind == "link"):
                return True
            earlier = [name for name in re.findall(r"(?m)^(?:parent|object) (\w+)$", header) if name not in seen]
            seen.update(earlier)
            ahead += earlier
        return False


def _unknown() -> dict[str, Any]:
    return {"host": [], "inside": [], "refs": {}}


class History:
    def __init__(self, site: Site, records: Path, programs: Programs) -> None:
        self.site, self.records, self._programs = site, records, programs

    def _folders(self) -> dict[str, dict[str, Any]]:
        """For each repository: the `host` and `inside` tips, and the `refs` as they were last found in order."""
        folders: dict[str, dict[str, Any]] = store.load(self.records / "commits.json").get("folders", {})
        return folders

    def hosts_repositories(self) -> set[str]:
        return {folder for folder, known in self._folders().items() if known["host"]}

    def settled_refs(self, folder: str) -> dict[str, str]:
        return dict(self._folders().get(folder, _unknown())["refs"])

    def vouch(self, folder: str, name: str, tip: str) -> None:
        """The user has accepted this tip, so it is the host's."""
        folders = self._folders()
        known = folders.setdefault(folder, _unknown())
        known["host"].insert(0, tip)
        known["inside"] = [other for other in known["inside"] if other != tip]
        known["refs"][name] = tip
        store.save(self.records / "commits.json", {"folders": folders})

    def _refs(self, folder: str, settled: dict[str, str] | None) -> dict[str, str]:
        """HEAD comes first. Git is not asked if the files say what is `settled`."""
        written = refs.written(self.site, folder)
        if not self.site.stat(join(folder, "objects")):
            return written
        if written and settled and written == {name: tip for name, tip in settled.items() if "worktrees/" not in name}:
            return settled
        found = refs.Refs(self._programs, self.site, folder).resolved()
        return dict(sorted(found.items(), key=lambda item: item[0] != "HEAD"))

    def note(self, git_folders: Iterable[str], *, by_host: bool, settled: bool = False) -> dict[str, list[str]]:
        """Record the refs, and return each repository's new local tips. `settled`: its refs need no screening.

        A commit that a sandbox left does not become the host's by waiting for the next session.
        """
        before, new = self._folders(), {}
        after = {folder: known for folder, known in before.items() if not folder or self.site.stat(folder)}
        side, other = ("host", "inside") if by_host else ("inside", "host")
        for folder in sorted(git_folders):
            known = after.get(folder, _unknown())
            if (now := self._refs(folder, known["refs"] if by_host else None)) or folder in after:
                ours, theirs = set(known[side]), set(known[other])
                tips = {name: tip for name, tip in now.items() if tip not in theirs}
                after[folder] = known | {
                    side: list(dict.fromkeys([*tips.values(), *known[side]]))[: len(tips) + _OLD_TIPS],
                    "refs": now if settled else known["refs"],
                }
                local = (tip for name, tip in tips.items() if not name.startswith(("refs/remotes/", refs.KEPT)))
                new[folder] = [tip for tip in local if tip not in ours]
        if after != before:
            store.save(self.records / "commits.json", {"folders": after})
        return {folder: tips for folder, tips in new.items() if tips}

    def _empty_repository(self, sha256: bool, within: Path | None = None) -> Path:
        return make_repository(within or self.records / f"git-{64 if sha256 else 40}", sha256=sha256)

    def git(self, folder: str, within: Path | None = None) -> PlainGit:
        """It has the repository's objects, and nothing else of it. `within` gives it a git folder of its own."""
        tips, place = self._folders().get(folder, _unknown())["host"], self.site.root / folder
        sha256 = len(tips[0]) == 64 if tips else Checkout(place, place).sha256
        return PlainGit(self._programs, self._empty_repository(sha256, within), GIT_OBJECT_DIRECTORY=place / "objects")

    def committed(self, folder: str, tips: list[str], wanted: Callable[[str], object]) -> list[tuple[str, Change]]:
        """Each version of a wanted file that these tips' new commits made, with its commit."""
        known = self._folders()[folder]
        found: dict[tuple[str, str], tuple[str, Change]] = {}
        old = {*known["host"], *known["inside"]} - set(tips)
        git, asked = self.git(folder), "\n".join([*tips, *(f"^{tip}" for tip in old), ""]).encode()
        form = ("--format=%H", "--raw", "-z", "-m", "--no-abbrev", "--no-renames", f"--max-count={_NEW_COMMITS}")
        with suppress(FumehoodError):
            log = git.run("log", *form, "--ignore-missing", "--stdin", input=asked, timeout=_SEARCH_SECONDS)
            commit = ""
            for match in re.finditer(r":(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0|(\w{40,})", os.fsdecode(log)):
                commit = match[6] or commit
                if match[5] and len(found) < _NEW_FILES and wanted(match[5]):
                    found.setdefault((match[5], match[4]), (commit, Change(match[5], *match.groups()[:4])))
        return list(found.values())

    def _reader_of_all(self, folders: Iterable[str], length: int) -> PlainGit:
        own = self._empty_repository(sha256=length == 64)
        stores = (join(folder, "objects") for folder in folders)
        places = (str(self.site.root / name) for name in stores if self.site.names(name))
        quoted = ('"' + place.replace("\\", "\\\\").replace('"', '\\"') + '"' for place in places)
        return PlainGit(self._programs, own, GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(quoted))

    def had(self, path: str, content: Content) -> bool:
        """`path` is from the top of its checkout."""
        folders = {folder: known["host"] for folder, known in self._folders().items() if known["host"]}
        tips = list(dict.fromkeys(tip for known in folders.values() for tip in known))
        if not tips or content.kind == "odd":
            return False
        git = self._reader_of_all(folders, len(tips[0]))
        with suppress(OSError, FumehoodError), git.start("cat-file", "--batch", stderr=subprocess.DEVNULL) as reader:
            deadline = threading.Timer(_SEARCH_SECONDS, reader.kill)
            deadline.start()
            try:
                return _Objects(reader, len(tips[0])).holds(tips, path, content)
            finally:
                deadline.cancel()
                reader.kill()
        return False
