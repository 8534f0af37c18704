"""--containers: what a rootless engine inside needs of the sandbox.

The engine has one user ID, the agent's. So all that its containers write belongs to the user, and all that they run
ends with the last session.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.mounts import Mount
from fumehood.plan import Plan
from fumehood.project import within

if TYPE_CHECKING:
    from fumehood.keeper.service import Running, Service

STORE = Path("/mnt/containers")
FILES = Path(__file__).with_name("inner_engine")
_KEPT_IN_HOME = (".cache", ".local")


class Containers(NamedTuple):
    def reach(self) -> list[tuple[str, str]]:
        return [("grant", "containers of its own: this exposes more of the kernel")]

    def note(self) -> str:
        return (
            "`docker` (build, run, compose) and `podman` work, with a rootless engine that has a single user ID.\n"
            "Changes of user or owner in a container seem to succeed and do nothing. For a program that refuses to be\n"
            "root, such as postgres, use `podman run --userns=keep-id:uid=N,gid=N --user=N:N` with its user's ID.\n"
            "In this sandbox only ~/.local, ~/.cache, ~/.claude and the images persist, not the rest of the home."
        )

    def prepare(self, context: Context, plan: Plan) -> None:
        from fumehood import store

        for file in FILES.iterdir():
            store.write_atomically(plan.brief / "containers" / file.name, file.read_bytes(), durable=False)

    def services(self, running: "Running") -> "list[Service]":
        from fumehood.bridges.inner_engine_service import InnerEngine

        return [InnerEngine(running)]


def _mounts(plan: Plan) -> tuple[Mount, ...]:
    """From a mount namespace of its own, a process can move another's mount points, and leave links in their place.

    So no volume that outlives this sandbox may hold one: the next start would follow the link (see `mounts`).
    """
    home = plan.mount("home")
    others = [mount for mount in plan.mounts if mount.role != "home"]
    kept = [
        Mount("volume", f"{home.source}-containers-{place.name.lstrip('.')}", place, True, "home")
        for place in (STORE, *(home.target / name for name in _KEPT_IN_HOME))
        if not any(within(mount.target, place) or within(place, mount.target) for mount in others)
    ]
    in_memory = Mount("tmpfs", "rw,exec,nosuid,nodev,mode=1777", home.target, True, "home")
    return tuple(sorted((*others, *kept, in_memory), key=lambda mount: mount.target))


def with_containers(plan: Plan) -> Plan:
    if plan.runs_as_uid_0:
        problem = "--containers cannot work where the agent is UID 0 (rootless docker, or --allow-root)"
        raise UsageError(problem, "use podman, or docker's ordinary daemon, as an ordinary user")
    # The guard's watch does without these two, and must not count on mounts that can be shed.
    git = plan.project / ".git"
    plan = plan._replace(mounts=tuple(mount for mount in plan.mounts if mount.role != "hooks" and mount.target != git))
    shared = [mount.target for mount in plan.mounts if mount.kind == "bind" and mount.writable]
    for mount in plan.mounts:
        if any(within(mount.target.parent, folder) for folder in shared):
            raise UsageError(
                f"{mount.target} is held in place by a mount, which --containers would let the sandbox shed",
                "drop --containers; it cannot go with --hide, or with a mount within the project",
            )
    relaxed = (
        f"--security-opt=seccomp={FILES / 'sandbox-seccomp.json'}",
        "--security-opt=apparmor=unconfined",
        "--security-opt=" + ("systempaths=unconfined" if plan.engine.name == "docker" else "unmask=/proc/*"),
        "--device=/dev/net/tun",
        "--env=FUMEHOOD_NESTING=1",
    )
    return plan._replace(mounts=_mounts(plan), engine_args=(*relaxed, *plan.engine_args)).with_part(Containers())
