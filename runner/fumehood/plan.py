"""Everything that is fixed for the life of a sandbox. Launches with equal plans share one. Pure functions."""

from pathlib import Path
from typing import NamedTuple

from fumehood import __version__
from fumehood.dirs import Dirs, digest
from fumehood.engine import Facts
from fumehood.errors import UsageError
from fumehood.host import Host, Identity
from fumehood.mounts import Mount, plan_mounts
from fumehood.part import Part
from fumehood.rendezvous import BUILD, folder_tag
from fumehood.settings.all import Settings
from fumehood.settings.values import Destination

_DEFAULT_MEMORY_SHARE = 0.8


class Limits(NamedTuple):
    """Zero where the engine cannot enforce one."""

    pids: int
    memory: int
    cpus: float


class Plan(NamedTuple):
    project: Path
    dirs: Dirs
    engine: Facts
    image: str
    user: Identity
    mounts: tuple[Mount, ...]
    unmounted_repository: Path | None
    network: str
    allowed: tuple[Destination, ...]  # By --allow.
    needed: tuple[Destination, ...]  # The user's API gateway and proxies.
    forwarded: tuple[Destination, ...]  # The same, where they are on the host's loopback.
    variables: tuple[str, ...]  # Names only. Sessions can read each other's, so they are part of the plan.
    allow_pkg: bool
    limits: Limits
    process_ceiling: int
    engine_args: tuple[str, ...]
    keep_container: bool
    parts: tuple[Part, ...] = ()

    @property
    def id(self) -> str:
        return digest(self, __version__, BUILD, length=16)

    @property
    def runs_as_uid_0(self) -> bool:
        return self.user.uid == 0

    @property
    def has_firewall(self) -> bool:
        """The other modes have no interface to guard, or only the host's."""
        return self.network in ("internet", "lan")

    @property
    def writable(self) -> bool:
        return self.mount("project").writable

    @property
    def brief(self) -> Path:
        """The folder, read-only inside, through which the host provides files."""
        return self.dirs.cache / "briefs" / self.id

    def with_part(self, part: Part) -> "Plan":
        return self._replace(parts=(*self.parts, part))

    def mount(self, role: str) -> Mount:
        return next(mount for mount in self.mounts if mount.role == role)

    def runtime_file(self, suffix: str) -> Path:
        return self.dirs.runtime / f"{folder_tag(str(self.project))}-{self.id}.{suffix}"


def _limits(settings: Settings, host: Host) -> Limits:
    engine = host.engine

    def chosen(key: str, wanted: float, default: float) -> float:
        by_project = str(host.project_file) in settings.sources.get(key, ())
        return min(wanted, default) if by_project and wanted else wanted or default

    memory = chosen("memory", settings.memory, engine.memory * _DEFAULT_MEMORY_SHARE)
    cpus = chosen("cpus", settings.cpus, engine.cpus - 1 if engine.cpus > 4 else engine.cpus)
    return Limits(
        pids=settings.pids if engine.limits_pids else 0,
        memory=int(memory) if engine.limits_memory else 0,
        cpus=min(cpus, engine.cpus) if engine.limits_cpus else 0,
    )


def is_loopback(destination: Destination) -> bool:
    host = destination.host
    return host in ("localhost", "::1") or (host.startswith("127.") and host.replace(".", "").isdigit())


def make_plan(settings: Settings, host: Host) -> Plan:
    user = host.user
    if host.engine.user_is_uid_0:
        user = user._replace(uid=0, gid=0, groups=())
    elif host.engine.keeps_id:
        user = user._replace(groups=user.groups[:1])
    if settings.allow_pkg and user.uid == 0:
        raise no_root_here("--allow-pkg")
    limits = _limits(settings, host)
    return Plan(
        project=host.project,
        dirs=host.dirs,
        engine=host.engine,
        image=host.image,
        user=user,
        mounts=plan_mounts(settings, host),
        unmounted_repository=host.repository.refused,
        network="lan" if settings.allow_lan and settings.network == "internet" else settings.network,
        allowed=tuple(sorted(set(settings.allow), key=str)),
        needed=tuple(place for place in host.needed if not is_loopback(place)),
        forwarded=tuple(place for place in host.needed if is_loopback(place)),
        variables=tuple(sorted({*host.credentials, *(variable.name for variable in settings.env)})),
        allow_pkg=settings.allow_pkg,
        limits=limits,
        # In a user namespace the kernel counts processes for each sandbox apart, which stands in for a cgroup.
        process_ceiling=settings.pids if host.engine.rootless and not limits.pids else 0,
        engine_args=settings.engine_arg,
        keep_container=settings.keep_container,
    )


def no_root_here(option: str) -> UsageError:
    return UsageError(
        f"{option} cannot work where the agent is UID 0 (rootless docker, or --allow-root): the image is read-only",
        "add packages with `fumehood pkg add`, or use podman as an ordinary user",
    )
