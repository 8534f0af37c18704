"""Where launchers find keepers, and how they talk.

Every launch imports this, so it keeps to modules that are built into Python: `json` and `socket` alone would add
a third to a warm launch. `marshal` is safe here because only the user can reach the socket; no sandbox can.

A message is a tuple that starts with its kind:

    launcher                     keeper
    launch BUILD CALL        ->
                             <-  stranger  (of another BUILD) | cold | elsewhere SOCKET
                             <-  session SSH_ARGV HAS_TERMINAL RELAYS_TYPING
    signal NAME              ->
                             <-  say TEXT | stderr BYTES | stopped | afterwards FUNCTION ARGUMENT
                             <-  exit STATUS | failed PROBLEM HINT | unstarted PROBLEM HINT
                             <-  settled  (after the last session: nothing runs, and the services are closed)
    ready                    ->
                             <-  ready SOCKET | unstarted PROBLEM HINT
    status                   ->
                             <-  status RECORD
    ask SERVICE QUESTION     ->
                             <-  answer DATA | failed PROBLEM HINT
    stop                     ->  (closes when the container has gone)
"""

from __future__ import annotations

import _socket
import marshal
import os
import stat

from fumehood.errors import SandboxError, UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Differs between installations and across upgrades, so a keeper plans only for launchers with its own code.
BUILD = (__file__, os.stat(__file__).st_mtime_ns)
# Socket paths end at 104 bytes on macOS, and ssh adds 17 to the name of its own while it binds.
LONGEST_RUNTIME_DIR = 56
# ssh would read these as its own syntax.
_NOT_IN_SOCKET_PATHS = set("%$:~[]\\\"' \t\n")


def runtime_dir(env: Mapping[str, str]) -> str:
    """Make and return the private folder for sockets and locks."""
    base = env.get("XDG_RUNTIME_DIR", "")
    path = f"{base}/fumehood"
    fits = len(os.fsencode(path)) <= LONGEST_RUNTIME_DIR and _NOT_IN_SOCKET_PATHS.isdisjoint(path)
    if not (fits and os.path.isabs(base) and os.access(base, os.W_OK)):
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


def describe_call(
    argv: list[str],
) -> tuple[list[str], str, dict[str, str], int, int, list[int], tuple[bool, bool, bool]]:
    """The fields of a `context.Call`, for this process."""
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        raise UsageError("this folder no longer exists", "change to your project's folder") from None
    umask = os.umask(0o077)
    os.umask(umask)
    return argv, cwd, dict(os.environ), umask, os.getgid(), os.getgroups(), (os.isatty(0), os.isatty(1), os.isatty(2))


def folder_tag(folder: str) -> str:
    """Starts the names of a project's sockets."""
    return f"{int.from_bytes(os.fsencode(folder)) % 0xFFFFFFFB:08x}"


def control_sockets(runtime: str, near: str = "/") -> list[str]:
    """Every keeper's socket, those of the project at `near` first."""
    tag = folder_tag(near)
    names = sorted((not name.startswith(tag), name) for name in os.listdir(runtime) if name.endswith(".ctl"))
    return [f"{runtime}/{name}" for _, name in names]


class Channel:
    """One connection to or from a control socket."""

    def __init__(self, connection: _socket.socket) -> None:
        self.connection = connection
        self.fileno = connection.fileno
        self.close = connection.close

    @classmethod
    def to(cls, path: str) -> Channel | None:
        connection = _socket.socket(_socket.AF_UNIX)
        if connection.connect_ex(path):
            connection.close()
            return None
        return cls(connection)

    def send(self, *message: Any) -> None:
        body = marshal.dumps(message, 4)
        try:  # noqa: SIM105
            self.connection.sendall(len(body).to_bytes(4) + body)
        except OSError:
            pass  # Receiving finds that the other side has gone.

    def receive(self) -> tuple[Any, ...]:
        """The next message; `("gone",)` once the other side has closed."""
        try:
            message: tuple[Any, ...] = marshal.loads(self._exactly(int.from_bytes(self._exactly(4))))
        except (OSError, EOFError):
            return ("gone",)
        return message

    def is_gone(self) -> bool:
        try:
            return not self.connection.recv(1, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)

    def _exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self.connection.recv(size - len(data))):
                raise EOFError
            data += more
        return data
