"""The guard's share of a plan: its mounts, and the part that brings its services."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fumehood import store
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.guard import claims
from fumehood.guard.environments import foreign_environments, is_real_folder
from fumehood.guard.recovery import guard_folder
from fumehood.mounts import Mount, between, check_names, empty_mask
from fumehood.plan import Plan
from fumehood.project import within

if TYPE_CHECKING:
    from fumehood.keeper.service import Running, Service

_GUARD_NOTE = """\
A guard sets aside, for the user's review, whatever the host's git or Claude Code would run: git config that names a
command, hooks and their scripts, `.claude/settings*.json`, skills with hooks, `.mcp.json`. If your edit to one is
undone, it has been kept: ask the user to run `fumehood review`, and do not repeat it."""


class Apart(NamedTuple):
    roots: tuple[Path, ...]  # What the guard watches.
    unguarded: bool
    copy: str
    covered: tuple[tuple[Path, int], ...]  # Each mask holds only for that inode.
    hidden: tuple[str, ...]

    def reach(self) -> list[tuple[str, str]]:
        return [("guard", "off: THE HOST'S GIT AND CLAUDE CODE RUN WHAT THE SANDBOX PLANTS")] * self.unguarded

    def note(self) -> str:
        notes = [_GUARD_NOTE] * bool(self.roots)
        if self.copy:
            notes.append(
                f"The project is a private copy. The user takes your work with `fumehood copy apply {self.copy}`."
            )
        if self.hidden:
            notes.append(f"The user has hidden these from you: {', '.join(self.hidden)}.")
        return "\n\n".join(notes)

    def prepare(self, context: Context, plan: Plan) -> Callable[[], None] | None:
        finish = None
        if self.hidden:
            from fumehood.guard.masks import refuse_tracked

            refuse_tracked(context, self.hidden)
        if self.copy:
            from fumehood.guard.copying import start_copy

            finish = start_copy(context, plan, self.hidden)
        for mount in plan.mounts:
            source = Path(mount.source)
            if source == empty_mask(plan.dirs, folder=False):
                store.make_private(source.parent)
                with suppress(FileExistsError):
                    os.close(os.open(source, os.O_CREAT | os.O_EXCL, 0))
            elif mount.role in ("hooks", "mask", "hidden"):
                store.make_private(source)
        claims.stake(plan)
        return finish

    def services(self, running: "Running") -> "list[Service]":
        from fumehood.guard.masks import Masks, Presence

        services: list[Service] = [Presence(running.plan, self.copy)]
        if self.covered:
            services.append(Masks(running, dict(self.covered), self.hidden))
        if self.roots:
            from fumehood.guard.service import GuardService

            services.append(GuardService(running, self.roots))
        return services


def _git_mounts(plan: Plan) -> Iterator[Mount]:
    """Folders only: a mount on a file is lost when git on the host replaces the file."""
    git = next((mount.target for mount in plan.mounts if mount.role == "git"), plan.project / ".git")
    if is_real_folder(git):
        if git == plan.project / ".git":
            yield Mount("bind", str(git), git, True, "pinned")
        if is_real_folder(git / "hooks"):
            yield Mount("bind", str(guard_folder(plan.dirs, plan.project) / "hooks"), git / "hooks", True, "hooks")


def _masks(plan: Plan, hidden: list[Path]) -> Iterator[Mount]:
    for place in hidden:
        if clash := next((mount.target for mount in plan.mounts if within(mount.target, place)), None):
            raise UsageError(f"cannot hide {place}: the sandbox needs {clash}", "narrow the pattern")
        yield Mount("bind", str(empty_mask(plan.dirs, folder=place.is_dir())), place, False, "mask")
        for folder in between(plan.project, place):
            yield Mount("bind", str(folder), folder, plan.writable, "pinned")


def _where_uncontested(plan: Plan, mounts: list[Mount]) -> list[Mount]:
    """A sandbox that is already at work without such a mount, having made the folder itself, is joined as it is."""
    others = claims.at_work(plan.dirs.runtime) if mounts else []
    contested = [mount.target for mount in mounts if any(other.can_move(mount.target) for other in others)]
    return [mount for mount in mounts if not any(within(mount.target, place) for place in contested)]


def amend(plan: Plan, context: Context) -> Plan:
    settings, hidden = context.settings, []
    if settings.hide:
        from fumehood.guard.hiding import hidden_places

        hidden = hidden_places(plan.project, settings.hide)
    shared = (Path(mount.source) for mount in plan.mounts if mount.writable and mount.role in claims.SHARED_ROLES)
    writable = tuple(root for root in shared if not within(root, plan.dirs.data) and root.is_dir())
    added: list[Mount] = []
    if not settings.copy:
        added += _masks(plan, hidden)
    if plan.writable and not settings.copy:
        taken, home = {mount.target for mount in (*plan.mounts, *added)}, plan.mount("home").source
        places = (place for place in foreign_environments(plan.project, plan.engine.arch) if place not in taken)
        own = [Mount("volume", f"{home}-own-{place.name.strip('.')}", place, True, "own") for place in places]
        # A sandbox with containers of its own could shed these mounts, so there the watch alone guards git.
        unpinned = settings.no_guard or settings.values.get("containers")
        added += _where_uncontested(plan, own + ([] if unpinned else list(_git_mounts(plan))))
    check_names(added)
    mounts = {mount.target: mount for mount in (*added, *plan.mounts)}
    covered = [mount.target for mount in added if mount.role in ("mask", "own")]
    part = Apart(
        roots=() if settings.no_guard else writable,
        unguarded=settings.no_guard and bool(writable),
        copy=settings.copy,
        covered=tuple((place, place.lstat().st_ino) for place in covered),
        hidden=tuple(str(place.relative_to(plan.project)) for place in hidden),
    )
    return plan._replace(mounts=tuple(mounts[target] for target in sorted(mounts))).with_part(part)
