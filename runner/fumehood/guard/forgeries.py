"""Finds object files that a session wrote under a false id. Git does not check an object that it checks out."""

import hashlib
import os
import re
import subprocess
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from fumehood.errors import FumehoodError
from fumehood.guard.ledger import SET_ASIDE
from fumehood.guard.plain_git import PlainGit
from fumehood.guard.site import Content, join, parent

if TYPE_CHECKING:
    from fumehood.guard.guard import Guard

_LOOSE = re.compile(r"([0-9a-f]{2})/([0-9a-f]{38}(?:[0-9a-f]{24})?)")
_PIECE = 1 << 20
# Where each of git's caches of objects starts, by the command that checks it.
_CACHES = {
    "multi-pack-index": ("pack/multi-pack-index", "pack/multi-pack-index.d/multi-pack-index-chain"),
    "commit-graph": ("info/commit-graph", "info/commit-graphs/commit-graph-chain"),
}


def _loose_is_true(file: BinaryIO, name: str) -> bool:
    inflater, digest = zlib.decompressobj(), hashlib.new("sha1" if len(name) == 40 else "sha256")
    while not inflater.eof and (piece := inflater.unconsumed_tail or file.read(_PIECE)):
        digest.update(inflater.decompress(piece, _PIECE))
    digest.update(inflater.flush())
    if (mode := os.fstat(file.fileno()).st_mode) & 0o222:  # Or it could be written later, with no event.
        os.fchmod(file.fileno(), mode & 0o555)
    return digest.hexdigest() == name


def _succeeds(git: PlainGit, *words: str | Path, **options: Any) -> bool:
    with git.start(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        if process.wait() < 0:
            raise FumehoodError(f"git {words[0]} was killed")
        return process.returncode == 0


class _Store:
    def __init__(self, guard: "Guard", folder: str) -> None:
        self._guard, self._site, self._folder = guard, guard.site, folder
        self._top = join(folder, "objects")

    def _set_aside(self, name: str) -> None:
        path = join(self._top, name)
        aside = join(self._folder, f"set-aside-{os.urandom(6).hex()}")
        if self._site.stat(path):  # Or git has packed it meanwhile.
            reason = f"it gives git other content than an id stands for. It is now {aside}; run `git fsck`"
            self._guard.ledger.hold(path, None, Content("odd", os.fsencode(aside)), SET_ASIDE, reason)
            for folder in (self._folder, parent(path)):
                self._site.open_up(folder)
            self._site.move(path, aside)

    def check_loose(self, name: str, object_id: str) -> None:
        with suppress(OSError, zlib.error), self._site.open(join(self._top, name)) as file:
            if _loose_is_true(file, object_id):
                return
        self._set_aside(name)

    def check_pack(self, stem: str) -> bool:
        """A false index is replaced by a true one, so the pack's objects stay, each under its real id."""
        index = join(self._top, f"{stem}.idx")
        with tempfile.TemporaryDirectory(dir=self._guard.ledger.folder) as folder:
            true = Path(folder, "true.idx")
            try:
                with self._site.open(index) as given, self._site.open(join(self._top, f"{stem}.pack")) as pack:
                    git, alone = self._guard.history.git(self._folder), {"GIT_OBJECT_DIRECTORY": folder}
                    if _succeeds(git, "index-pack", "-o", true, "/dev/stdin", stdin=pack, env=alone):
                        wanted = true.read_bytes()
                        if given.read(len(wanted) + 1) == wanted:
                            return True
            except FileNotFoundError:  # Git uses neither without the other.
                return True
            except OSError:
                pass
            self._set_aside(f"{stem}.idx")
            with suppress(FileNotFoundError), open(true, "rb") as file:
                self._site.write(index, file, mode=0o444)
        return False

    def check_cache(self, command: str) -> None:
        present = [name for name in _CACHES[command] if self._site.stat(join(self._top, name))]
        if present and not _succeeds(self._guard.history.git(self._folder), command, "verify"):
            for name in present:
                self._set_aside(name)


def screen(guard: "Guard", folder: str, names: list[str]) -> None:
    """The names are from the top of `objects`."""
    store = _Store(guard, folder)
    packs: set[str] = set()
    commands: set[str] = set()
    for name in names:
        if loose := _LOOSE.fullmatch(name.lower()):
            store.check_loose(name, loose[1] + loose[2])
        elif name.lower().endswith((".pack", ".idx")):
            packs.add(name.rpartition(".")[0])
        else:
            commands.update(command for command in _CACHES if command in name.lower())
    if [stem for stem in packs if not store.check_pack(stem)]:
        commands.add("multi-pack-index")
    for command in sorted(commands, reverse=True):
        store.check_cache(command)
