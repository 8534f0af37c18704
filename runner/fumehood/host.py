"""Gathers the facts about the host that a plan is made from, and refuses what no sandbox may be given."""

import grp
import os
import pwd
import stat
import sys
from pathlib import Path
from typing import NamedTuple

from fumehood import inside, variables
from fumehood.context import Context
from fumehood.dirs import ROLES, Dirs
from fumehood.engine import Facts
from fumehood.errors import UsageError
from fumehood.image.spec import image_spec
from fumehood.project import belongs_to_image, unfit_as_project, unfit_to_share, within
from fumehood.repository import Repository, outside_repository
from fumehood.settings.values import Destination, MountRequest


class Identity(NamedTuple):
    name: str
    uid: int
    gid: int
    groups: tuple[tuple[str, int], ...]  # The primary one first.
    home: Path


class Host(NamedTuple):
    project: Path
    project_file: Path
    dirs: Dirs
    user: Identity
    engine: Facts
    image: str
    repository: Repository
    installed_in_project: tuple[Path, ...]
    mounts: tuple[MountRequest, ...]  # With real sources.
    credentials: tuple[str, ...]  # Names only.
    needed: tuple[Destination, ...]


def claude_folder(context: Context) -> Path:
    """The user's own Claude Code set-up."""
    named = context.settings.host_config or context.env.get("CLAUDE_CONFIG_DIR")
    return Path(context.call.cwd, named) if named else context.dirs.home / ".claude"


def _group_name(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return f"group{gid}"


def _identity(context: Context) -> Identity:
    uid, home = os.getuid(), context.dirs.home
    if uid == 0 and not context.settings.allow_root:
        raise UsageError("refusing to run as root", "run it as an ordinary user, or pass --allow-root")
    if uid == inside.LINK_UID:
        raise UsageError(f"your UID, {uid}, is the one that the sandbox's link uses", "run it as another user")
    try:
        name = pwd.getpwuid(uid).pw_name
    except KeyError:
        raise UsageError(f"UID {uid} has no account, and ssh needs one", "add it to /etc/passwd") from None
    if {":", "\n"} & set(str(home)) or belongs_to_image(home):
        raise UsageError(f"{home} cannot be a home folder inside the sandbox", "set HOME to another folder")
    gids = dict.fromkeys((context.call.gid, *sorted(context.call.groups)))
    return Identity(name, uid, context.call.gid, tuple((_group_name(gid), gid) for gid in gids), home)


def _claude_folders(context: Context) -> set[Path]:
    return {Path(os.path.realpath(path)) for path in (claude_folder(context), context.dirs.home / ".claude")}


def _check_project(context: Context) -> None:
    project = context.project
    reason = unfit_as_project(project, context.dirs)
    for folder in _claude_folders(context):
        if within(folder, project) or within(project, folder):
            reason = reason or f"would let the sandbox change your Claude Code set-up ({folder})"
    if reason:
        raise UsageError(f"{project} {reason}, so it cannot be the project", "change to a project's folder, or use -C")


def _installed_in(project: Path) -> tuple[Path, ...]:
    """The parts of this very program that lie in the project."""
    places = {
        Path(os.path.realpath(path)) for path in (sys.prefix, sys.base_prefix, Path(__file__).parent.parent, ROLES)
    }
    if project in places:
        raise UsageError(f"fumehood itself runs from {project}", "install it elsewhere, or in a folder within")
    found = [place for place in places if within(place, project)]
    return tuple(sorted(place for place in found if not any(within(place.parent, other) for other in found)))


def _checked_mount(request: MountRequest, context: Context) -> MountRequest:
    source = Path(os.path.realpath(request.source))
    if not os.path.exists(source):
        raise UsageError(f"cannot mount {request.source}: it does not exist", "create it, or correct the path")
    if link := context.programs.exposure.planted_link(request.source):
        problem = f"cannot mount {request.source}: a sandbox could have made the link {link}"
        raise UsageError(problem, f"if you mean {source}, mount that")
    reason = unfit_to_share(source, context.dirs)
    if not (stat.S_ISDIR(mode := source.stat().st_mode) or stat.S_ISREG(mode)):
        reason = "is neither a file nor a folder"
    elif within(source, context.project):
        reason = "is in the project, which the sandbox already sees"
    elif request.writable and any(within(source, own) or within(own, source) for own in _claude_folders(context)):
        reason = reason or "would let the sandbox change your Claude Code set-up"
    elif request.writable and _installed_in(source):
        reason = reason or "holds fumehood itself"
    if reason:
        raise UsageError(f"cannot mount {request.source}: it {reason}", "mount just what the agent needs")
    return request._replace(source=source)


def gather(context: Context) -> Host:
    _check_project(context)
    settings = context.settings
    user = _identity(context)
    return Host(
        project=context.project,
        project_file=context.project_file.path,
        dirs=context.dirs,
        user=user,
        engine=context.engine.facts,
        image=settings.image or image_spec(context).ref,
        repository=outside_repository(context.project, context.programs, context.dirs),
        installed_in_project=_installed_in(context.project),
        mounts=tuple(_checked_mount(request, context) for request in settings.mount),
        credentials=tuple(name for name in variables.CREDENTIALS if context.env.get(name)),
        needed=tuple(sorted(variables.needed_destinations(context.env))),
    )
