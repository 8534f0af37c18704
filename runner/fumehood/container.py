"""Turns a plan into the engine's arguments. Pure functions."""

import csv
import io
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from fumehood import engine, inside
from fumehood.dirs import Dirs
from fumehood.engine import LABEL
from fumehood.mounts import Mount
from fumehood.plan import Plan

PROJECT_LABEL = f"{LABEL}.project"  # Percent-encoded: some podman releases read a label as CSV.
# For the init alone, which empties the bounding set before anything else runs.
_INIT_CAPABILITIES = ("CHOWN", "SETUID", "SETGID", "SETPCAP", "KILL")
# Without label=disable, SELinux would deny the project unless its files were relabelled.
_CONFINED = (
    *("--pull=never", "--log-driver=none", "--user=0:0", "--workdir=/", "--cap-drop=ALL"),
    *("--security-opt=no-new-privileges", "--security-opt=label=disable"),
)


def owner_label(dirs: Dirs) -> dict[str, str]:
    return {f"{LABEL}.owner": dirs.owner}


def labels(plan: Plan, mount: Mount | None = None) -> dict[str, str]:
    shared = mount is not None and mount.role == "cache"
    return owner_label(plan.dirs) | ({} if shared else {PROJECT_LABEL: quote(str(plan.project))})


def _mount_option(plan: Plan, mount: Mount) -> str:
    if mount.kind == "tmpfs" and mount.writable:
        return f"--tmpfs={mount.target}:{mount.source}"
    if mount.kind == "tmpfs":
        return f"--mount={_csv(mount, engine.empty_tmpfs_fields(plan.engine))}"
    extra = engine.volume_fields(plan.engine, labels(plan, mount)) if mount.kind == "volume" else []
    return f"--mount={_csv(mount, [f'source={mount.source}', *extra])}"


def _csv(mount: Mount, fields: list[str]) -> str:
    """Both engines read --mount as one row of CSV, which is how a path can hold a comma or a quote."""
    row = io.StringIO()
    access = [] if mount.writable else ["ro=true"]
    csv.writer(row).writerow([f"type={mount.kind}", f"target={mount.target}", *fields, *access])
    return row.getvalue().removesuffix("\r\n")


def _limit_options(plan: Plan) -> Iterator[str]:
    pids, memory, cpus = plan.limits
    if pids:
        yield f"--pids-limit={pids}"
    if memory:
        yield from (f"--memory={memory}", f"--memory-swap={memory}")
    if cpus:
        yield f"--cpus={cpus:g}"


def _init_arguments(plan: Plan) -> list[str]:
    user = plan.user
    groups = "\n".join(f"{name}:x:{gid}:{user.name}" for name, gid in user.groups)
    volumes = [str(mount.target) for mount in plan.mounts if mount.kind == "volume"]
    return [user.name, str(user.uid), str(user.gid), str(user.home), groups, *volumes]


def run_arguments(plan: Plan, name: str, host_options: Sequence[str] = ()) -> list[str]:
    brief = Mount("bind", str(plan.brief), inside.BRIEF, False, "brief")
    return [
        *(plan.engine.program, "run", "--interactive", f"--name={name}", "--hostname=fumehood", "--shm-size=1g"),
        *([] if plan.keep_container else ["--rm"]),
        *(f"--label={key}={value}" for key, value in labels(plan).items()),
        *_CONFINED,
        *(f"--cap-add={capability}" for capability in _INIT_CAPABILITIES),
        *(["--cap-add=NET_ADMIN"] if plan.has_firewall else []),
        # UID 0 owns the image's files, the link's programs among them.
        *(["--read-only"] if plan.runs_as_uid_0 else []),
        *engine.isolation_options(plan.engine, plan.network),
        *([f"--sysctl=net.ipv4.ping_group_range={plan.user.gid} {plan.user.gid}"] if plan.has_firewall else []),
        *([] if plan.engine.remote else ["--env=FUMEHOOD_SHORTCUT=1"]),
        *_limit_options(plan),
        *(_mount_option(plan, mount) for mount in (*plan.mounts, brief)),
        *host_options,
        *plan.engine_args,
        f"--entrypoint={inside.PROGRAMS}/init",
        plan.image,
        *_init_arguments(plan),
    ]


def firewall_arguments(plan: Plan, name: str, rules: Sequence[str]) -> list[str]:
    """Nothing in a sandbox can change its firewall, so a second, fresh container does it."""
    return [
        *("run", "--rm", *_CONFINED, "--cap-add=NET_ADMIN"),
        *engine.sibling_options(plan.engine, name),
        f"--entrypoint={inside.PROGRAMS}/firewall",
        plan.image,
        *rules,
    ]
