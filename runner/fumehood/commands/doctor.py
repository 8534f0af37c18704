"""`doctor`: checks this machine, and prints the fix for each thing that is wrong."""

import os
import pwd
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from fumehood.commands.findings import Finding, finding, present
from fumehood.commands.parsing import reporting_parser
from fumehood.context import Context
from fumehood.engine import Engine, forget_engine
from fumehood.errors import FumehoodError
from fumehood.image.spec import image_spec
from fumehood.settings.values import show_size
from fumehood.variables import CREDENTIALS

_OLDEST = {"podman": (4, 3), "docker": (20, 10)}
_OLDEST_SSH = (8, 0)
_SUBORDINATE_IDS = 65536
_ROOM = 10 << 30


def _subordinate_ids() -> Finding:
    user = pwd.getpwuid(os.getuid())
    counts = []
    for file in (Path("/etc/subuid"), Path("/etc/subgid")):
        rows = [line.split(":") for line in file.read_text().splitlines()] if file.exists() else []
        counts.append(sum(int(row[2]) for row in rows if len(row) == 3 and row[0] in (user.pw_name, str(user.pw_uid))))
    fix = (
        f"sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 '{user.pw_name}'; podman system migrate"
    )
    return finding("subuids", min(counts) >= _SUBORDINATE_IDS, f"{min(counts)} subordinate IDs", fix)


def _engine(context: Context, engine: Engine) -> Iterator[Finding]:
    facts = engine.facts
    oldest = ".".join(map(str, _OLDEST[facts.name]))
    yield finding(
        "engine", facts.release >= _OLDEST[facts.name], f"{facts.name} {facts.version}", f"use {oldest} or newer"
    )
    apart = facts.rootless or facts.remote
    mode = "rootless" if facts.rootless else "in a virtual machine" if facts.remote else "the engine runs as root"
    yield finding("rootless", apart, mode, "use podman, or docker's rootless mode", severity="warn")
    if facts.rootless and not facts.remote:
        yield _subordinate_ids()
    fix = "install fuse-overlayfs and set the storage driver to overlay; vfs copies the whole image at each start"
    yield finding("storage", facts.storage != "vfs", facts.storage, fix, severity="warn")
    lost = [name for name in ("pids", "memory", "cpus") if not getattr(facts, f"limits_{name}")]
    fix = "boot with cgroups v2, and set `Delegate=cpu memory pids` for user@.service"
    yield finding(
        "cgroups", not lost, f"cannot limit {', '.join(lost)}" if lost else "all limits", fix, severity="warn"
    )
    image = context.settings.image or image_spec(context).ref
    built = engine.has_image(image)
    yield finding("image", built, image if built else "missing or stale", "run `fumehood build`", severity="warn")


def _ssh(context: Context) -> Finding:
    said = context.programs.run(["ssh", "-V"]).stderr.strip() if context.programs.find("ssh") else "not installed"
    version = re.match(r"OpenSSH_(\d+)\.(\d+)", said)
    recent = version is not None and (int(version[1]), int(version[2])) >= _OLDEST_SSH
    return finding("ssh", recent, said.partition(",")[0], "install OpenSSH's client, 8.0 or newer")


def _emulation() -> Finding:
    other = "x86_64" if os.uname().machine in ("aarch64", "arm64") else "aarch64"
    there = sys.platform != "linux" or Path(f"/proc/sys/fs/binfmt_misc/qemu-{other}").exists()
    fix = "only `build --arch` needs it: install qemu-user-static"
    return finding("emulation", there, f"{other} is {'' if there else 'not '}available", fix, severity="warn")


def _disk(context: Context, engine: Engine | None) -> Finding:
    places = [context.dirs.data, *([Path(engine.facts.volumes)] if engine and not engine.facts.remote else [])]
    existing = (next(step for step in (place, *place.parents) if os.access(step, os.F_OK)) for place in places)
    free = min(shutil.disk_usage(place).free for place in existing)
    fix = f"a build needs about {show_size(_ROOM)}; see `fumehood clean --list`"
    return finding("disk", free >= _ROOM, f"{show_size(free)} free", fix, severity="warn")


def _login(context: Context) -> Finding:
    name = context.settings.login
    how = next((variable for variable in CREDENTIALS if context.env.get(variable)), "")
    if not how and os.path.lexists(context.dirs.login(name) / ".credentials.json"):
        how = f"signed in as `{name}`"
    return finding("login", bool(how), how or "not signed in", "run `fumehood`, then /login", severity="warn")


def _findings(context: Context) -> Iterator[Finding]:
    forget_engine(context.settings.engine, context.programs, context.dirs)
    try:
        engine = context.engine
    except FumehoodError as error:
        engine = None
        yield finding("engine", False, error.problem, error.hint)
        if sys.platform == "linux" and os.getuid():
            yield _subordinate_ids()
    else:
        yield from _engine(context, context.engine)
    yield from (_ssh(context), _emulation(), _disk(context, engine), _login(context))


def doctor(context: Context, words: list[str]) -> int:
    given = reporting_parser("doctor", "Check this machine. For Claude Code's own: fumehood -- doctor").parse_args(
        words
    )
    return present(list(_findings(context)), as_json=given.json)
