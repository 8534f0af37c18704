"""What one launch runs, and the script that runs it inside."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fumehood import inside, variables
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.plan import Plan, no_root_here
from fumehood.project import within

_PATH_OPTIONS = {"--add-dir": True, "--mcp-config": True, "--settings": False, "--plugin-dir": False}  # Takes several?
_SHARED_CACHES = {"npm_config_cache": "npm", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv", "GOMODCACHE": "go"}


class Request(NamedTuple):
    argv: tuple[str, ...]
    as_root: bool
    quiet: bool  # No line about the sandbox.
    reads_terminal: bool


def _named_paths(arguments: Sequence[str]) -> list[tuple[str, str]]:
    found, option = [], ""
    for word in arguments:
        flag, equals, value = word.partition("=")
        if word == "--":
            break
        if flag in _PATH_OPTIONS and equals:
            found.append((flag, value))
        if word.startswith("-"):
            option = word if word in _PATH_OPTIONS else ""
        elif option:
            found.append((option, word))
            option = option if _PATH_OPTIONS[option] else ""
    return found


def _check_paths(arguments: Sequence[str], context: Context, plan: Plan) -> None:
    """Claude Code would report a path that exists on the host as missing, or pass over it."""
    visible = [mount.link or mount.target for mount in plan.mounts if mount.role in ("project", "granted")]
    for option, text in _named_paths(arguments):
        path = Path(os.path.normpath(context.workdir / text))
        if os.path.exists(path) and not any(within(path, place) for place in visible):
            mount = shlex.quote(f"{path}:rw" if option == "--add-dir" else str(path))
            raise UsageError(f"{option} names {path}, which the sandbox cannot see", f"start with `--mount {mount}`")


def make_request(context: Context, plan: Plan) -> Request:
    command, _, rest = context.words
    if command == "exec":
        if not rest:
            raise UsageError("exec needs a command", "write `fumehood exec -- CMD...`")
        return Request(rest, False, True, True)
    if command == "shell":
        if rest[:1] != ("--root",):
            return Request(("bash", *rest), False, False, True)
        if plan.runs_as_uid_0:
            raise no_root_here("shell --root")
        return Request(("bash", *rest[1:]), True, False, True)
    settings = context.settings
    arguments = (*settings.claude_arg, *(("--permission-mode", "auto") if settings.auto else ()), *rest)
    _check_paths(arguments, context, plan)
    return Request(("claude", *arguments), False, "-p" in rest or "--print" in rest, False)


def agent_variables(plan: Plan) -> dict[str, str]:
    env = {
        "CLAUDE_CONFIG_DIR": str(plan.mount("config").target),
        "CLAUDE_SECURESTORAGE_CONFIG_DIR": str(inside.LOGIN),
        "CLAUDE_CODE_RESUME_HINT_COMMAND": "fumehood",
        "DISABLE_AUTOUPDATER": "1",
        "FUMEHOOD": "1",
    }
    if plan.runs_as_uid_0:
        env["IS_SANDBOX"] = "1"  # Or Claude Code refuses to skip permissions.
    if any(mount.role == "cache" for mount in plan.mounts):
        env |= {name: str(inside.SHARED_CACHE / folder) for name, folder in _SHARED_CACHES.items()}
    return env


def user_variables(context: Context, withheld: Mapping[str, str]) -> dict[str, str]:
    """`withheld` holds the values in the user's Claude Code set-up, which `--env NAME` may grant."""
    env = variables.passed_by_default(context.env)
    for name, given in context.settings.env:
        value = context.env.get(name, withheld.get(name)) if given is None else given
        if value is not None:
            env[name] = value
    return env


def script(
    plan: Plan,
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    as_root: bool = False,
    folder: Path = Path("/"),
    umask: int = 0o022,
) -> bytes:
    """For `sh`, as the command's user. Every word is quoted, so all of it stays text."""

    def exports(values: Mapping[str, str]) -> str:
        return "export " + shlex.join(f"{name}={value}" for name, value in values.items())

    name, home = ("root", "/root") if as_root else (plan.user.name, str(plan.user.home))
    basics = {"HOME": home, "USER": name, "LOGNAME": name, "SHELL": "/bin/bash", "PATH": inside.PATH, "LANG": "C.UTF-8"}
    if as_root:
        host_folders = [str(mount.target) for mount in plan.mounts if mount.kind == "bind"]
        argv, folder, umask = [f"{inside.PROGRAMS}/as-root", *host_folders, "--", *argv], Path("/"), 0o022
    lines = [
        "exec 9<&-",
        f"umask {umask:03o}",
        *([f"ulimit -p {plan.process_ceiling} 2>/dev/null"] if plan.process_ceiling else []),
        exports(basics),
        f". {inside.PROGRAMS}/environment",
        f"cd {shlex.quote(str(folder))} || exit 125",
        "unset OLDPWD",
        *([exports(env)] if env else []),
        f"exec {shlex.join(argv)}",
    ]
    return os.fsencode("\n".join(lines) + "\n")
