"""Makes a private copy of a project, and reads the work in it without obeying anything in it.

files/     what the sandbox sees as the project
objects/   the project's git objects at the start, hard-linked; read-only inside
git/       our own repository: an index of `files`, and the checked objects of the work
copy.json  written last, so a copy without it is only half made
"""

import os
import re
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fumehood import store
from fumehood.context import Context
from fumehood.errors import FumehoodError, UsageError
from fumehood.guard import refs, trees
from fumehood.guard.checkout import Checkout
from fumehood.guard.cloning import clone
from fumehood.guard.environments import foreign_environments, is_real_folder
from fumehood.guard.plain_git import PlainGit, make_repository
from fumehood.guard.site import Content, Site
from fumehood.mounts import BORROWED_OBJECTS, copy_folder
from fumehood.plan import Plan

# A copy's files have new inodes, and keep their times and sizes. This spares git from reading them all again.
_QUICK_STATUS = "[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"
_NEW_FILES = ("ls-files", "-z", "--others", "--exclude-standard")
_MOUNTED = ("files", "objects")
_NOT_COPIED = ("objects", "worktrees", "index.lock", "commondir", "gitdir", "locked", "gc.pid")


class Work(NamedTuple):
    tree: str  # The files as they are.
    head: str  # Empty if there is no commit.
    elsewhere: list[str]  # Work that neither holds.


class Copy:
    def __init__(self, context: Context, name: str) -> None:
        self.context, self.name = context, name
        self.folder = copy_folder(context.dirs, context.project, name)
        self.files = self.folder / "files"
        self.record: dict[str, Any] = store.load(self.folder / "copy.json")
        self.git = self.git_for(self.files)
        self.lock = self.folder.parent / f".{name}.lock"

    def git_for(self, files: Path) -> PlainGit:
        return PlainGit(self.context.programs, self.folder / "git", GIT_WORK_TREE=files)

    def update(self, **facts: Any) -> None:
        self.record |= facts
        store.save(self.folder / "copy.json", self.record)

    def _snapshot(self, also: Sequence[str] = ()) -> tuple[str, list[str]]:
        """The files as a tree, and the repositories among them. `git add` would run git in those."""
        changed = ("diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
        with ThreadPoolExecutor() as pool:
            found = pool.map(lambda words: self.git.names(*words), (changed, _NEW_FILES))
            listed = [name for names in found for name in names]
        names = dict.fromkeys(name for name in (*also, *listed) if not name.endswith("/"))
        site = Site(self.files)
        gone = [name for name in names if not _is_file(site.stat(name))]
        links = self._submodules() if gone else []
        for option, chosen in (("--force-remove", set(gone) - set(links)), ("--add", names.keys() - gone)):
            if chosen:
                paths = b"".join(os.fsencode(name) + b"\0" for name in sorted(chosen))
                self.git.run("update-index", option, "--replace", "-z", "--stdin", input=paths)
        return self.git.line("write-tree", "--missing-ok"), [name[:-1] for name in listed if name.endswith("/")]

    def _submodules(self) -> list[str]:
        entries = self.git.names("ls-files", "-z", "--stage")
        return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]

    def offering(self, tip: str, *, with_sandboxes_objects: bool = False) -> Path:
        """A repository to fetch `work` from. Git's transport names each object by its content, and checks its form."""
        store.remove_folder(self.folder / "view")
        view = make_repository(self.folder / "view", sha256=len(tip) == 64)
        if with_sandboxes_objects:  # Plain files only: a link or an alternate could lead to another repository.
            for name in Site(self.files).names(".git/objects"):
                if re.fullmatch(r"[0-9a-f]{2}|pack", name):
                    clone(self.files, view / "objects" / name, link=True, below=f".git/objects/{name}")
        store.write_atomically(view / "objects/info/alternates", b"../../git/objects\n", durable=False)
        store.write_atomically(view / "refs/heads/work", f"{tip}\n".encode(), durable=False)
        if (self.folder / "git/shallow").exists():
            shutil.copy(self.folder / "git/shallow", view)
        return view

    def work(self) -> Work:
        site, start = Site(self.files), self.record["refs"]
        tips = refs.written(site, ".git")
        head, committed = tips.get("HEAD", ""), []
        if head and head != start.get("HEAD"):
            if refs.written(Site(self.folder / "git"), "").get("refs/heads/head") != head:
                self.git.fetch(self.offering(head, with_sandboxes_objects=True), "+refs/heads/work:refs/heads/head")
            committed = self.changed(start.get("HEAD"), head)  # Even those that are ignored.
        tree, nested = self._snapshot(committed)
        moved = {name: tip for name, tip in tips.items() if tip not in (head, *start.values())}
        elsewhere = [name for name, tip in moved.items() if not (name.startswith("refs/remotes/") or self._has(tip))]
        for path in (*nested, *self._submodules()):
            files = (found for found in site.files(path) if not found[0].endswith("/.git/index"))
            if any(status.st_ctime_ns > self.record["made_ns"] for _, status in files):
                elsewhere.append(f"the repository in {path}")
        return Work(tree, head, elsewhere)

    def _has(self, name: str) -> bool:
        return not self.git.line("cat-file", "--batch-check", input=f"{name}\n".encode()).endswith("missing")

    def changed(self, before: str | None, after: str) -> list[str]:
        return [change.path for change in trees.changes(self.git, before, after)]

    def unapplied(self, work: Work) -> list[str]:
        """What dropping the copy would lose."""
        lost = list(work.elsewhere)
        if work.tree not in (self.record["base"], self.record.get("branched")):
            lost.append(f"changes to {len(self.changed(self.record['base'], work.tree))} file(s)")
        if work.head not in ("", *self.record["refs"].values(), self.record.get("applied_head")):
            lost.append("its commits")
        return lost

    def _copy_repository(self, checkout: Checkout) -> None:
        target = self.files / ".git"
        if checkout.own != checkout.common:
            clone(checkout.own, target, without=(*_NOT_COPIED, "config.worktree"))
        private = ("HEAD", "index", "logs/HEAD", "rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "modules")
        taken = {*private, *(os.path.relpath(path, target) for path in target.rglob("*") if not path.is_dir())}
        clone(checkout.common, target, without=(*_NOT_COPIED, *(taken if checkout.own != checkout.common else ())))
        site = Site(target)
        site.put("objects/info/alternates", Content("file", os.fsencode(f"{BORROWED_OBJECTS}\n")))
        config = site.read("config")
        text = config.text if config and config.is_plain else ""
        lines = [
            line for line in text.split("\n") if line.partition("=")[0].strip().lower() not in ("worktree", "bare")
        ]
        site.put("config", Content("file", os.fsencode("\n".join([*lines, _QUICK_STATUS]))))

    def empty(self) -> None:
        """Of a half-made copy. The folders themselves may be mounted."""
        store.remove_folder(self.folder / "git")
        for path in (path for name in _MOUNTED for path in (self.folder / name).iterdir()):
            store.remove_folder(path) if is_real_folder(path) else path.unlink()

    def make(self, without: list[str]) -> None:
        project = self.context.project
        checkout = Checkout.at(self.context, project)
        own = make_repository(self.folder / "git", sha256=bool(checkout and checkout.sha256))
        with open(own / "config", "a") as config:
            config.write(_QUICK_STATUS)
        store.make_private(self.folder / "objects")
        # What git reads on the host goes into its own folder, which no sandbox sees.
        store.write_atomically(own / "objects/info/alternates", b"../../objects\n", durable=False)
        if checkout:
            checkout.lend_index(own)
            clone(checkout.common / "objects", self.folder / "objects", without=["info/alternates"], link=True)
            if (shallow := Site(checkout.common).read("shallow")) and shallow.is_plain:
                (own / "shallow").write_bytes(shallow.data)
            ignored = (*_NEW_FILES, "--ignored", "--directory")
            without = [*without, ".git", *(name.rstrip("/") for name in self.git_for(project).names(*ignored))]
        clone(project, self.files, without=set(without))
        if checkout:
            self._copy_repository(checkout)
        tips = refs.written(Site(self.files), ".git")
        if head := tips.get("HEAD"):  # So that a fetch brings only what is new.
            store.write_atomically(own / "refs/heads/start", f"{head}\n".encode(), durable=False)
        base, _ = self._snapshot()
        self.update(refs=tips, start=base, base=base, made_ns=time.time_ns())


def _is_file(status: os.stat_result | None) -> bool:
    return status is not None and status.st_mode >> 12 in (0o10, 0o12)  # Or a link.


def _fill(context: Context, plan: Plan, hidden: Sequence[str]) -> None:
    name = context.settings.copy
    with store.locked(Copy(context, name).lock):
        copy = Copy(context, name)
        if copy.record:
            if seen := [path for path in hidden if path not in copy.record["hidden"] and Site(copy.files).stat(path)]:
                raise UsageError(f"cannot hide {seen[0]}: the copy {name} already holds it", "start a new copy")
            return
        own = [place.name for place in foreign_environments(plan.project, plan.engine.arch)]
        try:
            copy.empty()
            copy.record["hidden"] = list(hidden)
            copy.make([*hidden, *own])
        except (OSError, FumehoodError) as error:
            with suppress(OSError):
                copy.empty()
            raise FumehoodError(f"cannot copy the project: {error}", "mend that, or leave it out with --hide") from None


def start_copy(context: Context, plan: Plan, hidden: Sequence[str]) -> Callable[[], None]:
    """Makes the folders to mount, and returns what fills them if they are new.

    Docker syncs the disk as it makes a container, so it would wait for a copy that was made first.
    """
    for name in _MOUNTED:
        store.make_private(Copy(context, context.settings.copy).folder / name)
    return partial(_fill, context, plan, hidden)


def copies(context: Context) -> list[Copy]:
    folder = copy_folder(context.dirs, context.project, "")
    return [Copy(context, record.parent.name) for record in sorted(folder.glob("*/copy.json"))]
