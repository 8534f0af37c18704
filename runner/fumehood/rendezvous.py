"""Where launchers find keepers. The launcher imports this on every start, so it imports next to nothing."""

from __future__ import annotations

import os
import stat

from fumehood.errors import SandboxError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Socket paths end at 104 bytes on macOS, and ssh adds 17 to the name of its own while it binds.
LONGEST_RUNTIME_DIR = 56


def runtime_dir(env: Mapping[str, str]) -> str:
    """Make and return the private folder for sockets and locks."""
    base = env.get("XDG_RUNTIME_DIR", "")
    path = f"{base}/fumehood"
    if not (os.path.isabs(base) and os.access(base, os.W_OK)) or len(os.fsencode(path)) > LONGEST_RUNTIME_DIR:
        path = f"/tmp/fumehood-{os.getuid()}"
    if not os.path.lexists(path):
        os.makedirs(path, 0o700, exist_ok=True)
    found = os.lstat(path)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise SandboxError(
            f"{path} is not a folder that only you can open",
            "remove it, or point XDG_RUNTIME_DIR at a private folder",
        )
    return path


def describe_call(argv: list[str]) -> tuple[list[str], str, dict[str, str], int, int, list[int], tuple[bool, bool, bool]]:
    """The fields of a `context.Call`, for this process."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        raise UsageError("this folder no longer exists", "change to your project's folder") from None
    umask = os.umask(0o077)
    os.umask(umask)
    return argv, cwd, dict(os.environ), umask, os.getgid(), os.getgroups(), (os.isatty(0), os.isatty(1), os.isatty(2))
