"""The one OpenSSH connection to a sandbox."""

import os
import queue
import select
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from fumehood import inside
from fumehood.errors import SandboxError
from fumehood.keeper.carrier import Carrier
from fumehood.keeper.lines import Lines, serve
from fumehood.plan import Plan
from fumehood.programs import Programs

START_SECONDS = 120
ANSWER_SECONDS = 30
UNANSWERED_SECONDS = 60  # By then a sandbox that hears nothing from us has ended itself; see its sshd_config.
# ssh closes every descriptor but the standard three, so the stream reaches its ProxyCommand by way of stderr.
_PASS_STREAM = "import _socket as s; s.socket(fileno=1).sendmsg([b'.'], s.socket(fileno=2).recvmsg(1, 64)[1])"
_MASTER = {
    "ControlMaster": "yes",
    "ProxyUseFdpass": "yes",
    "ExitOnForwardFailure": "yes",
    "BatchMode": "yes",
    "LogLevel": "ERROR",
    # Both ends of the stream are ours from the start, so there is nobody to authenticate.
    "StrictHostKeyChecking": "no",
    "UserKnownHostsFile": "/dev/null",
    "GlobalKnownHostsFile": "/dev/null",
    "UpdateHostKeys": "no",
    "PubkeyAuthentication": "no",
    "IdentityFile": "none",
    "IdentityAgent": "none",
    "KexAlgorithms": "ecdh-sha2-nistp256",  # With an ECDSA key, the quickest handshake that OpenSSH has.
    "Ciphers": "aes128-gcm@openssh.com",
}
_CLIENT = {
    "ProxyCommand": "false",
    "EscapeChar": "none",
    "LogLevel": "QUIET",
    "IgnoreUnknown": "ObscureKeystrokeTiming",
    "ObscureKeystrokeTiming": "no",
}


class Link:
    def __init__(self, plan: Plan, programs: Programs) -> None:
        self._plan = plan
        self._programs = programs
        self._ssh = [programs.require("ssh"), "-F", "/dev/null", "-S", str(plan.runtime_file("ssh"))]
        self._ssh += ["-l", inside.LINK_ACCOUNT]
        self._expected: dict[str, queue.SimpleQueue[Lines]] = {}
        self._master: subprocess.Popen[bytes] | None = None
        self._carrier: Carrier | None = None
        self._first_forwards: list[str] = []
        self.ended = threading.Event()

    def _argv(self, options: dict[str, str], *words: str) -> list[str]:
        return [*self._ssh, *(f"-o{name}={value}" for name, value in options.items()), *words]

    def open(self, carrier: Carrier, on_connected: Callable[[], None]) -> bool:
        """Connect, and wait for the steward. False if the sandbox did not come up; the log then says why."""
        self._carrier = carrier
        if not (is_up := self._connect(carrier, on_connected)):
            carrier.await_engine()
        return is_up

    def _connect(self, carrier: Carrier, on_connected: Callable[[], None]) -> bool:
        arrivals = self._plan.runtime_file("in")
        serve(arrivals, self._arrive)
        proxy = shlex.join([sys.executable, "-IS", "-c", _PASS_STREAM]).replace("%", "%%")
        forwards = [f"-R{inside.RUNTIME}/link/keeper:{arrivals}", *self._first_forwards]
        log = f"-E{self._plan.runtime_file('log')}"
        ours, theirs = socket.socketpair()
        with theirs:
            self._master = self._programs.start(
                self._argv(_MASTER | {"ProxyCommand": proxy}, "-T", *forwards, log, "sandbox", "steward"),
                env={"SHELL": "/bin/sh"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=theirs,
                bufsize=0,
            )
        socket_path, deadline = str(self._plan.runtime_file("ssh")), time.monotonic() + START_SECONDS
        with carrier.chosen(START_SECONDS, self._master.kill) as stream, suppress(BrokenPipeError):
            socket.send_fds(ours, [b"."], [stream.fileno()])
        threading.Thread(target=self._outlive_master, args=(ours,), daemon=True).start()
        # ssh makes its control socket once it is logged in, and gives no other sign.
        while not os.path.exists(socket_path):
            if self.ended.wait(0.002) or time.monotonic() > deadline:
                return False
        on_connected()
        return self._steward_says(START_SECONDS) == "ready"

    def _outlive_master(self, its_stderr: socket.socket) -> None:
        assert self._master
        with its_stderr:
            self._master.wait()
        self.ended.set()

    def _steward_says(self, seconds: float) -> str | None:
        """None if it is silent, and empty if it has gone."""
        assert self._master and self._master.stdout
        if not select.select([self._master.stdout], [], [], seconds)[0]:
            return None
        return os.fsdecode(self._master.stdout.readline(32)).strip()

    def _ask_steward(self, question: str) -> str | None:
        assert self._master and self._master.stdin
        with suppress(OSError, ValueError):
            self._master.stdin.write(f"{question}\n".encode())
        while (answer := self._steward_says(ANSWER_SECONDS)) == "ping" != question:
            pass  # It came too late for the launch that asked.
        return answer

    def sweep(self) -> str | None:
        """End all that sessions left running: `swept`, `busy`, or anything else for a failure."""
        return self._ask_steward("sweep")

    def has_gone(self) -> bool:
        """Asks the far end, since the news of its death takes a while to come through the engine."""
        return self._ask_steward("ping") == ""

    def close(self) -> None:
        """Have the steward end the sandbox."""
        if self._carrier and self._master and self._master.stdin:
            self._master.stdin.close()
            if self.ended.wait(2):
                self._carrier.await_engine()  # Or the keeper's removal would race with the engine's own.
            else:
                self._master.kill()

    def forward(self, specification: str, *, cancel: bool = False) -> None:
        """Add or remove one of ssh's -R or -L forwards. One that comes before the link is open costs no time."""
        if self._master is None:
            self._first_forwards.append(specification)
            return
        argv = self._argv({}, "-O", "cancel" if cancel else "forward", specification, "sandbox")
        result = self._programs.run(argv, timeout=ANSWER_SECONDS)
        if result.returncode and not cancel:
            raise SandboxError(f"the link could not forward {specification[2:]}", "is that port in use?")

    def _arrive(self, session: Lines) -> None:
        token = session.read(ANSWER_SECONDS) or ""
        if arrival := self._expected.get(token):
            arrival.put(session)
        else:
            session.close()

    @contextmanager
    def expect_session(self, ssh_options: Sequence[str]) -> Iterator[tuple[list[str], queue.SimpleQueue[Lines]]]:
        """The ssh command that opens a session, and where its other end will turn up."""
        token = os.urandom(12).hex()
        self._expected[token] = queue.SimpleQueue()
        try:
            yield self._argv(_CLIENT, *ssh_options, "sandbox", f"session {token}"), self._expected[token]
        finally:
            with suppress(queue.Empty):
                self._expected.pop(token).get_nowait().close()  # It came, and the launch had failed meanwhile.

    def arrived(self, arrival: queue.SimpleQueue[Lines], abandoned: Callable[[], bool]) -> Lines:
        for _ in range(ANSWER_SECONDS * 10):
            if self.ended.is_set() or abandoned():
                break
            with suppress(queue.Empty):
                return arrival.get(timeout=0.1)
        raise SandboxError("the sandbox did not open a session", "it may be out of processes; run `fumehood stop`")

    @contextmanager
    def command(self, script: bytes, *, as_root: bool = False, **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
        """Run a command of the keeper's own, until the block ends. `streams` are Popen's."""
        with self.expect_session(["-T"]) as (argv, arrival), self._programs.start(argv, **streams) as client:
            try:
                with self.arrived(arrival, lambda: client.poll() is not None) as session:
                    begin(session, script, as_root=as_root)
                    yield client
            finally:
                client.kill()

    def output(self, script: bytes) -> str:
        """What a short command of the keeper's own prints. The sandbox can make that anything."""
        with self.command(script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
            assert client.stdout
            deadline = threading.Timer(ANSWER_SECONDS, client.kill)
            deadline.start()
            printed = client.stdout.read(1 << 20)
            deadline.cancel()
            return os.fsdecode(printed)


def begin(session: Lines, script: bytes, *, as_root: bool = False, stderr_apart: bool = False) -> None:
    session.write(f"{'root' if as_root else 'agent'} {'apart' if stderr_apart else 'shared'} {len(script)}", script)
