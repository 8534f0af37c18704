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
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from fumehood import store
from fumehood.errors import FumehoodError
from fumehood.guard.plain_git import PlainGit, make_repository
from fumehood.guard.site import LARGEST, Content, Site, join
from fumehood.programs import Programs

_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_SEARCH_SECONDS = 2
_MOST_SYMBOLIC_STEPS = 3  # Each halves a chain, and git follows none longer than five.
_OLD_TIPS, _NEW_COMMITS, _NEW_FILES = 200, 1000, 100
KEPT = "refs/fumehood/set-aside/"
BLOB_MODES = {"100644": ("file", 0o644), "100755": ("program", 0o755), "120000": ("link", 0o644)}


class Change(NamedTuple):
    path: str
    old_mode: str
    mode: str
    old_blob: str
    blob: str


def read_blob(git: PlainGit, mode: str, blob: str) -> Content:
    kind, permissions = BLOB_MODES[mode]
    if int(git.line("cat-file", "-s", blob, timeout=_SEARCH_SECONDS)) > LARGEST:
        return Content("odd", f"git object {blob}\n".encode())
    return Content(kind, git.run("cat-file", "blob", blob, timeout=_SEARCH_SECONDS), permissions)


def changes(git: PlainGit, before: str, after: str, timeout: float = 600) -> Iterator[Change]:
    """Each file that is new or different in the second tree."""
    fields = git.names("diff-tree", "-r", "-z", "--no-renames", before or git.line("mktree"), after, timeout=timeout)
    for line, path in zip(fields[::2], fields[1::2], strict=True):
        change = Change(path, *line.lstrip(":").split()[:4])
        if change.mode in BLOB_MODES:
            yield change


def _text(site: Site, path: str) -> str:
    with suppress(OSError), site.open(path) as file:
        return file.read(8 * LARGEST).decode(errors="replace")
    return ""


def refs(site: Site, git_folder: str) -> dict[str, str]:
    """Read without git, which would obey the repository's config. HEAD comes first."""
    packed = (line.partition(" ") for line in _text(site, join(git_folder, "packed-refs")).splitlines())
    found = {"HEAD": ""} | {name: target for target, _, name in packed}
    for path in (join(git_folder, "HEAD"), *(path for path, _ in site.files(join(git_folder, "refs")))):
        found[path[len(git_folder) :].lstrip("/")] = _text(site, path).strip()
    for _ in range(_MOST_SYMBOLIC_STEPS):
        found |= {name: found.get(target[5:], "") for name, target in found.items() if target.startswith("ref: ")}
    return {name: target for name, target in found.items() if _ID.fullmatch(target)}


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


class History:
    def __init__(self, site: Site, records: Path, programs: Programs) -> None:
        self._site, self._records, self._programs = site, records, programs

    def _folders(self) -> dict[str, dict[str, Any]]:
        """For each repository: the `host` and `inside` tips, and the `refs` as they were last found in order."""
        folders: dict[str, dict[str, Any]] = store.load(self._records / "commits.json").get("folders", {})
        return folders

    def settled_refs(self, folder: str) -> dict[str, str]:
        return dict(self._folders().get(folder, {}).get("refs", {}))

    def vouch(self, folder: str, name: str, tip: str) -> None:
        """The user has accepted this tip, so it is the host's."""
        folders = self._folders()
        known = folders.setdefault(folder, {"host": [], "inside": [], "refs": {}})
        known["host"].insert(0, tip)
        known["inside"] = [other for other in known["inside"] if other != tip]
        known["refs"][name] = tip
        store.save(self._records / "commits.json", {"folders": folders})

    def note(self, git_folders: Iterable[str], *, by_host: bool, settled: bool = False) -> dict[str, list[str]]:
        """Record the refs, and return each repository's new local tips. `settled`: its branches need no screening.

        A commit that a sandbox left does not become the host's by waiting for the next session.
        """
        before, after, new = self._folders(), {}, {}
        side, other = ("host", "inside") if by_host else ("inside", "host")
        for folder in git_folders:
            if (now := refs(self._site, folder)) or folder in before:
                known = before.get(folder, {"host": [], "inside": [], "refs": {}})
                ours, theirs = set(known[side]), set(known[other])
                tips = {name: tip for name, tip in now.items() if tip not in theirs}
                after[folder] = known | {
                    side: list(dict.fromkeys([*tips.values(), *known[side]]))[: len(tips) + _OLD_TIPS],
                    "refs": now if settled else known["refs"],
                }
                local = (tip for name, tip in tips.items() if not name.startswith(("refs/remotes/", KEPT)))
                new[folder] = [tip for tip in local if tip not in ours]
        if after != before:
            store.save(self._records / "commits.json", {"folders": after})
        return {folder: tips for folder, tips in new.items() if tips}

    def git(self, folders: Iterable[str], length: int) -> PlainGit:
        own = make_repository(self._records / f"git-{length}", sha256=length == 64)
        stores = (join(folder, "objects") for folder in folders)
        places = (str(self._site.root / name) for name in stores if self._site.names(name))
        quoted = ('"' + place.replace("\\", "\\\\").replace('"', '\\"') + '"' for place in places)
        return PlainGit(self._programs, own, GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(quoted))

    def committed(
        self, folder: str, tips: list[str], wanted: Callable[[str], object]
    ) -> list[tuple[str, str, Content]]:
        """Commit, path and content of each wanted file that these tips' new commits changed, in its last version."""
        known = self._folders()[folder]
        found: dict[str, tuple[str, str, Content]] = {}
        old = {*known["host"], *known["inside"]} - set(tips)
        git, asked = self.git([folder], len(tips[0])), "\n".join([*tips, *(f"^{tip}" for tip in old), ""]).encode()
        form = ("--format=%H", "--raw", "-z", "-m", "--no-abbrev", "--no-renames", f"--max-count={_NEW_COMMITS}")
        with suppress(FumehoodError):
            log = git.run("log", *form, "--ignore-missing", "--stdin", input=asked, timeout=_SEARCH_SECONDS)
            commit = ""
            for match in re.finditer(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0|(\w{40,})", os.fsdecode(log)):
                mode, blob, path, _ = match.groups()
                commit = match[4] or commit
                if mode in BLOB_MODES and path not in found and len(found) < _NEW_FILES and wanted(path):
                    found[path] = (commit, path, read_blob(git, mode, blob))
        return list(found.values())

    def had(self, path: str, content: Content) -> bool:
        """`path` is from the top of its checkout."""
        folders = {folder: known["host"] for folder, known in self._folders().items() if known["host"]}
        tips = list(dict.fromkeys(tip for known in folders.values() for tip in known))
        if not tips or content.kind == "odd":
            return False
        git = self.git(folders, len(tips[0]))
        with suppress(OSError, FumehoodError), git.start("cat-file", "--batch", stderr=subprocess.DEVNULL) as reader:
            deadline = threading.Timer(_SEARCH_SECONDS, reader.kill)
            deadline.start()
            try:
                return _Objects(reader, len(tips[0])).holds(tips, path, content)
            finally:
                deadline.cancel()
                reader.kill()
        return False
