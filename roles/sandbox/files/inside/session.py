"""Runs one command for a launcher, and stays to pass on signals, stops and the exit status.

It talks to the keeper in lines. Out: the token, then `stopped`, `stderr HEX`, `exit STATUS`.
In: `WHO STDERR SIZE` and a shell script of that size, then `signal NAME`.
Every launch waits for this, so it imports only modules that are built into Python.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import select

LINK = "/run/fumehood/link"
GRACE_SECONDS = 2


def agent_identity() -> tuple[int, int, str]:
    with open(f"{LINK}/agent", "rb") as file:
        uid, gid, groups = file.read().decode().split()
    return int(uid), int(gid), groups


def become_command(as_root: bool, script: bytes, stderr: int | None) -> None:
    """In the child: shed the link's powers, and only then read the script, which holds the command."""
    uid, gid, groups = (0, 0, "0") if as_root else agent_identity()
    posix.setpgid(0, 0)
    if posix.isatty(0):
        posix.tcsetpgrp(0, posix.getpid())
    for number in (_signal.SIGTTOU, _signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGHUP):
        _signal.signal(number, _signal.SIG_DFL)
    if stderr is not None:
        posix.dup2(stderr, 2)
    # Memory, not arguments: the script holds secrets, and arguments show in the host's process list.
    holder = posix.memfd_create("script")
    posix.write(holder, script)
    posix.dup2(holder, 9)
    for stream in (0, 1, 2, 9):
        posix.fchown(stream, uid, -1)  # /dev/stdout and the like are opened by name.
    drop = [
        "setpriv",
        f"--reuid={uid}",
        f"--regid={gid}",
        "--keep-groups" if groups == "keep" else f"--groups={groups}",
    ]
    drop += ["--inh-caps=-all", "--ambient-caps=-all"]
    posix.execve("/usr/bin/setpriv", [*drop, "/bin/sh", "-c", ". /dev/fd/9", "fumehood"], {})


def signal_group(group: int, number: int) -> None:
    try:  # noqa: SIM105
        posix.killpg(group, number)
    except ProcessLookupError:
        pass


class Session:
    def __init__(self, token: str) -> None:
        self.keeper = _socket.socket(_socket.AF_UNIX)
        self.keeper.connect(f"{LINK}/keeper")
        self.received = b""
        self.stderr: int | None = None
        self.tell(token)

    def tell(self, line: str) -> None:
        try:  # noqa: SIM105
            self.keeper.sendall(f"{line}\n".encode())
        except OSError:
            pass  # Reading finds that the keeper has gone.

    def receive(self) -> bool:
        try:
            data = self.keeper.recv(1 << 20)
        except OSError:
            return False
        self.received += data
        return bool(data)

    def take_line(self) -> list[str]:
        line, _, self.received = self.received.partition(b"\n")
        return line.decode().split()

    def start(self) -> None:
        while b"\n" not in self.received:
            if not self.receive():
                posix._exit(1)
        who, stderr, size = self.take_line()
        while len(self.received) < int(size):
            if not self.receive():
                posix._exit(1)
        script, self.received = self.received[: int(size)], self.received[int(size) :]

        self.wake, waker = posix.pipe2(posix.O_NONBLOCK | posix.O_CLOEXEC)
        _signal.set_wakeup_fd(waker)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.signal(_signal.SIGHUP, _signal.SIG_IGN)
        _signal.signal(_signal.SIGTTOU, _signal.SIG_IGN)
        self.stderr, stderr_end = posix.pipe() if stderr == "apart" else (None, None)
        self.command = posix.fork()
        if self.command == 0:
            become_command(who == "root", script, stderr_end)
        try:  # noqa: SIM105
            posix.setpgid(self.command, self.command)  # So that an early signal finds the group.
        except PermissionError:
            pass
        if stderr_end is not None:
            posix.close(stderr_end)
        # A command that closes its input or output must be the last to hold it.
        if not posix.isatty(0):
            posix.close(0)
            posix.close(1)

    def relay_stderr(self) -> None:
        assert self.stderr is not None
        if data := posix.read(self.stderr, 1 << 16):
            self.tell(f"stderr {data.hex()}")
        else:
            self.stderr = None

    def supervise(self) -> int | None:
        """Return the command's exit status, or None if the launcher went first."""
        while True:
            while b"\n" in self.received:
                signal_group(self.command, getattr(_signal, self.take_line()[1]))
            sources = [self.keeper.fileno(), self.wake] + ([] if self.stderr is None else [self.stderr])
            ready = select.select(sources, [], [])[0]
            if self.stderr in ready:
                self.relay_stderr()
            if self.wake in ready:
                posix.read(self.wake, 256)
                changed, status = posix.waitpid(self.command, posix.WNOHANG | posix.WUNTRACED)
                if changed and posix.WIFSTOPPED(status):
                    self.tell("stopped")
                elif changed:
                    code = posix.waitstatus_to_exitcode(status)
                    return code if code >= 0 else 128 - code
            if self.keeper.fileno() in ready and not self.receive():
                return None

    def hang_up(self) -> None:
        signal_group(self.command, _signal.SIGHUP)
        signal_group(self.command, _signal.SIGCONT)


def main(token: str) -> None:
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # Ctrl-C before the command starts ends this quietly.
    session = Session(token)
    session.start()
    status = session.supervise()
    # What the command left in its group would hold the launcher's pipes open.
    session.hang_up()
    if status is None:
        for _ in range(GRACE_SECONDS * 20):
            if posix.waitpid(session.command, posix.WNOHANG)[0]:
                break
            select.select([], [], [], 0.05)
        signal_group(session.command, _signal.SIGKILL)
    else:
        if session.stderr is not None and select.select([session.stderr], [], [], 0)[0]:
            session.relay_stderr()
        session.tell(f"exit {status}")
    posix._exit(0)
