"""What a sandbox's file system is made of. Pure functions.

An engine follows links when it places a mount. A sandbox that could leave a link where a later one mounts the project
could have the project land on /usr, and so replace the init. Hence one rule: in a folder that sandboxes can write, a
mount goes only where every sandbox that shares the folder has a mount too, as does each folder on the way there.
A mount point can be neither renamed nor replaced.
"""

from collections.abc import Iterator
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


def config_folder(settings: Settings, dirs: Dirs, project: Path) -> Path:
    """Claude Code's config and history. A read-only sandbox has its own, so it can leave no trap for another."""
    if settings.ro:
        return dirs.project(project) / "read-only/claude"
    if settings.share_config:
        return dirs.data / "shared" / settings.share_config / "claude"
    return dirs.project(project) / "writable/claude"


def _between(top: Path, place: Path) -> list[Path]:
    return [folder for folder in place.parents if folder != top and within(folder, top)]


def _project(settings: Settings, host: Host) -> Iterator[Mount]:
    writable = not settings.ro
    yield Mount("bind", str(host.project), host.project, writable, "project")
    pinned: list[Path] = []
    for place in host.installed_in_project:
        yield Mount("bind", str(place), place, False, "fumehood")
        pinned += _between(host.project, place)
    if git := host.repository.folder:
        yield Mount("bind", str(git), git, writable, "git")
        for checkout in host.repository.other_checkouts:
            yield Mount("tmpfs", "ro", checkout, False, "hidden")
        for place in (host.project, *host.repository.other_checkouts):
            pinned += _between(git, place)
    for folder in dict.fromkeys(pinned):
        yield Mount("bind", str(folder), folder, writable, "pinned")


def _home(settings: Settings, host: Host) -> Iterator[Mount]:
    home, git = host.user.home, host.repository.folder
    tops = [place for place in (host.project, git) if place and not (git and within(place.parent, git))]
    variant = ("-ro" if settings.ro else "") + (f"-{digest(str(git), length=6)}" if git else "")
    name = f"fumehood-{host.dirs.owner}-{project_key(host.project)}{variant}"
    yield Mount("volume", name, home, True, "home")
    for folder in sorted({folder for top in tops for folder in _between(home, top)}):
        yield Mount("volume", f"{name}-{digest(str(folder.relative_to(home)), length=6)}", folder, True, "home")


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
    if settings.shared_cache and not settings.ro:
        mounts.append(Mount("volume", f"fumehood-{host.dirs.owner}-cache", inside.SHARED_CACHE, True, "cache"))
    mounts += _requested(host, mounts.copy())
    for mount in mounts:
        if "\r" in f"{mount.source}{mount.target}" or not all(map(_is_unicode, (mount.source, str(mount.target)))):
            problem = f"engines cannot mount {mount.source!r}: its name has a carriage return or is not UTF-8"
            raise UsageError(problem, "rename it")
    return tuple(sorted(mounts, key=lambda mount: mount.target))


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in text)
