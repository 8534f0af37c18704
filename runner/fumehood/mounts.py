"""What a sandbox's file system is made of. Pure functions.

An engine follows links when it places a mount. A sandbox that could leave a link where a later one mounts the project
could have the project land on /usr, and so replace the init. Hence one rule: in a folder that sandboxes can write, a
mount goes only where every sandbox that shares the folder has a mount too, as does each folder on the way there.
A mount point can be neither renamed nor replaced. Mounts within a project come and go with its content, so for those
`guard/claims.py` makes sure that no sandbox without them is at work while they are placed.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from fumehood import inside
from fumehood.dirs import Dirs, digest, project_key
from fumehood.errors import UsageError
from fumehood.host import Host
from fumehood.project import belongs_to_image, within
from fumehood.settings.all import Settings


class Mount(NamedTuple):
    kind: Literal["bind", "volume", "tmpfs"]
    source: str  # A host path, a volume's name, or tmpfs options.
    target: Path
    writable: bool
    role: str
    link: Path | None = None  # Where it was asked for, if a link there must lead to the target.


BORROWED_OBJECTS = Path("/mnt/objects")  # Where a copy finds the history that it started with.


def copy_folder(dirs: Dirs, project: Path, name: str) -> Path:
    return dirs.project(project) / "copies" / name


def empty_mask(dirs: Dirs, *, folder: bool) -> Path:
    """To mount over what is hidden. Podman would fill a tmpfs with what lies under it."""
    return dirs.data / "masks" / ("folder" if folder else "file")


def config_folder(settings: Settings, dirs: Dirs, project: Path) -> Path:
    """Claude Code's config and history. A copy or read-only sandbox has its own, to leave no trap for another."""
    if settings.copy:
        return dirs.project(project) / f"copy-{settings.copy}{'/read-only' * settings.ro}/claude"
    if settings.ro:
        return dirs.project(project) / "read-only/claude"
    if settings.share_config:
        return dirs.data / "shared" / settings.share_config / "claude"
    return dirs.project(project) / "writable/claude"


def between(top: Path, place: Path) -> list[Path]:
    return [folder for folder in place.parents if folder != top and within(folder, top)]


def _project(settings: Settings, host: Host) -> Iterator[Mount]:
    writable = not settings.ro
    if settings.copy:
        folder = copy_folder(host.dirs, host.project, settings.copy)
        yield Mount("bind", str(folder / "files"), host.project, writable, "project")
        yield Mount("bind", str(folder / "objects"), BORROWED_OBJECTS, False, "objects")
        return
    yield Mount("bind", str(host.project), host.project, writable, "project")
    pinned: list[Path] = []
    for place in host.installed_in_project:
        yield Mount("bind", str(place), place, False, "fumehood")
        pinned += between(host.project, place)
    if git := host.repository.folder:
        yield Mount("bind", str(git), git, writable, "git")
        for checkout in host.repository.other_checkouts:
            yield Mount("bind", str(empty_mask(host.dirs, folder=True)), checkout, False, "hidden")
        for place in (host.project, *host.repository.other_checkouts):
            pinned += between(git, place)
    for folder in dict.fromkeys(pinned):
        yield Mount("bind", str(folder), folder, writable, "pinned")


def copy_volumes(dirs: Dirs, project: Path, name: str) -> str:
    """How the names of a copy's volumes start."""
    return f"fumehood-{dirs.owner}-{project_key(project)}-copy{digest(name)}"


def _home(settings: Settings, host: Host) -> Iterator[Mount]:
    home, git = host.user.home, None if settings.copy else host.repository.folder
    tops = [place for place in (host.project, git) if place and not (git and within(place.parent, git))]
    name = f"fumehood-{host.dirs.owner}-{project_key(host.project)}"
    if settings.copy:
        name = copy_volumes(host.dirs, host.project, settings.copy)
    name += ("-ro" if settings.ro else "") + (f"-{digest(str(git), length=6)}" if git else "")
    yield Mount("volume", name, home, True, "home")
    folders = {folder for top in tops for folder in between(home, top)}
    if git and git.name == ".git" and not within(git, home) and not belongs_to_image(git.parent):
        # In a linked worktree, Claude Code keeps "always allow" answers in the main one.
        folders |= {git.parent, *between(git.parent, host.project)} - {home, *home.parents}
    for folder in sorted(folders):
        key = folder.relative_to(home) if within(folder, home) else folder
        yield Mount("volume", f"{name}-{digest(str(key), length=6)}", folder, True, "home")


def _requested(host: Host, fixed: list[Mount]) -> Iterator[Mount]:
    """Mounts differ from launch to launch, so one that is wanted in the home is placed elsewhere and linked."""
    requests = {request.target: request for request in host.mounts}
    taken = [mount.target for mount in fixed]
    closed = [mount.target for mount in fixed if mount.kind == "bind"] + [inside.LINKED_MOUNTS, inside.SHARED_CACHE]
    for target, request in sorted(requests.items()):
        others = [other for other in requests if other != target]
        covered = [place for place in taken if within(place, target)]
        clash = covered + [place for place in closed + others if within(target, place)]
        if clash or belongs_to_image(target):
            reason = f"it overlaps {clash[0]}" if clash else "the sandbox's own system is there"
            raise UsageError(f"cannot mount at {target}: {reason}", f"choose another place: {request.source}:/mnt/NAME")
        if within(target, host.user.home):
            place = inside.LINKED_MOUNTS / target.relative_to("/")
            yield Mount("bind", str(request.source), place, request.writable, "granted", link=target)
        else:
            yield Mount("bind", str(request.source), target, request.writable, "granted")


def plan_mounts(settings: Settings, host: Host) -> tuple[Mount, ...]:
    scratch = f"rw,exec,nosuid,nodev,mode=1777,size={settings.tmp_size}"
    mounts = [
        *_project(settings, host),
        *_home(settings, host),
        Mount(
            "bind", str(config_folder(settings, host.dirs, host.project)), host.user.home / ".claude", True, "config"
        ),
        Mount("bind", str(host.dirs.login(settings.login)), inside.LOGIN, True, "login"),
        Mount("tmpfs", scratch, Path("/tmp"), True, "scratch"),
        Mount("tmpfs", "rw,noexec,nosuid,nodev,mode=755,size=1m", inside.RUNTIME, True, "link"),
    ]
    if host.user.uid == 0 or host.engine.user_is_uid_0:
        mounts.append(Mount("tmpfs", scratch, Path("/var/tmp"), True, "scratch"))
    if settings.shared_cache and not (settings.ro or settings.copy):
        mounts.append(Mount("volume", f"fumehood-{host.dirs.owner}-cache", inside.SHARED_CACHE, True, "cache"))
    mounts += _requested(host, mounts.copy())
    check_names(mounts)
    return tuple(sorted(mounts, key=lambda mount: mount.target))


def check_names(mounts: Iterable[Mount]) -> None:
    for mount in mounts:
        if "\r" in f"{mount.source}{mount.target}" or not all(map(_is_unicode, (mount.source, str(mount.target)))):
            problem = f"engines cannot mount {mount.source!r}: its name has a carriage return or is not UTF-8"
            raise UsageError(problem, "rename it")


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in text)
