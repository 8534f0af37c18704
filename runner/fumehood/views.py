"""A plan as people and agents read it."""

from pathlib import Path
from typing import Any

from fumehood.plan import Plan
from fumehood.project import within
from fumehood.settings.values import show_size

_NETWORKS = {
    "internet": "the internet, but not the host or the LAN",
    "lan": "the internet, the LAN and the host",
    "allowlist": "named hosts only",
    "host": "the host's own network: THIS ENDS THE NETWORK'S ISOLATION",
}


def short(path: Path | str, home: Path) -> str:
    return f"~{str(path)[len(str(home)) :]}" if within(Path(path), home) else str(path)


def _access(writable: bool) -> str:
    return "read-write" if writable else "read-only"


def reach(plan: Plan) -> list[tuple[str, str]]:
    """Each thing that the sandbox is given. A launch that adds a row is wider than before."""
    home = plan.user.home
    rows = [("project", f"{short(plan.project, home)} ({_access(plan.writable)})")]
    for mount in plan.mounts:
        if mount.role in ("git", "granted"):
            place = mount.link or mount.target
            elsewhere = "" if str(place) == mount.source else f" at {short(place, home)}"
            rows.append(("mount", f"{short(mount.source, home)}{elsewhere} ({_access(mount.writable)})"))
    rows.append(("network", _NETWORKS[plan.network]))
    rows += [("allow", str(place)) for place in (*plan.allowed, *plan.needed, *plan.forwarded)]
    rows += [("variable", name) for name in plan.variables]
    if plan.allow_pkg:
        rows.append(("grant", "installing Debian packages"))
    if any(mount.role == "cache" for mount in plan.mounts):
        rows.append(("grant", "package caches shared with other projects"))
    rows += [row for part in plan.parts for row in part.reach()]
    return rows + [("engine-arg", argument) for argument in plan.engine_args]


def narrower(row: tuple[str, str]) -> tuple[str, str]:
    """The row that accepting this one also covers."""
    kind, text = row
    if kind == "network" and text != _NETWORKS["allowlist"]:
        return kind, _NETWORKS["internet"]
    return kind, text.replace(_access(True), _access(False))


def details(plan: Plan) -> list[tuple[str, str]]:
    pids, memory, cpus = plan.limits
    limits = [
        f"{pids or plan.process_ceiling} processes" if pids or plan.process_ceiling else "",
        f"{show_size(memory)} of memory" if memory else "",
        f"{cpus:g} CPUs" if cpus else "",
    ]
    return [
        *reach(plan),
        ("user", f"{plan.user.name} ({plan.user.uid}:{plan.user.gid})"),
        ("login", Path(plan.mount("login").source).name),
        ("limits", ", ".join(filter(None, limits)) or "none"),
        ("engine", f"{'rootless ' if plan.engine.rootless else ''}{plan.engine.name} {plan.engine.version}"),
        ("image", plan.image),
    ]


def table(rows: list[Any], indent: str = "") -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    lines = ("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(indent + line.rstrip().replace("\n", r"\n") for line in lines)


def one_line(plan: Plan) -> str:
    extras = sum(kind not in ("project", "network", "variable", "secret") for kind, _ in reach(plan))
    more = f", and {extras} more (see `fumehood status`)" if extras else ""
    return f"{reach(plan)[0][1]}, {plan.network}{more}"


def note_for_agent(plan: Plan) -> str:
    given = "\n".join(f"- {kind}: {text}" for kind, text in reach(plan) if kind not in ("variable", "engine-arg"))
    packages = "`sudo apt-get install NAME...` works, until" if plan.allow_pkg else "There is no root. /tmp lasts until"
    return f"""\
# Your sandbox

You run in a fumehood container. Of the user's machine you have only this:

{given}

The home folder is the sandbox's own and persists, so install tools there (`pip install --user`, `npm i -g`).
{packages} the sandbox stops. What you leave running ends with the last session.

A missing path or a refused connection may be the sandbox at work. Do not try to get round it. Ask the user to restart
with the option that you need: `--mount PATH[:rw]`, `--allow HOST[:PORT]` for a machine on the LAN, `--env NAME`,
`--allow-pkg` for Debian packages, or `--with TOOLCHAIN`.
""" + "".join(f"\n{note}\n" for part in plan.parts if (note := part.note()))
