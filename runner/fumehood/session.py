"""The launcher's side of a session: ssh carries the streams, and the keeper carries signals and the exit status."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import select
import termios

from fumehood import rendezvous
from fumehood.errors import NotStartedError, SandboxError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_PASSED_ON = {getattr(_signal, name): name for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGTSTP", "SIGUSR1")}
# Cursor on; bracketed paste, focus and mouse reports, extended keys and colours off.
_PLAIN_TERMINAL = b"\x1b[?25h\x1b[?2004l\x1b[?1004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[<u\x1b[0m\r\n"
_SETTLE_SECONDS = 5
_DRAIN_SECONDS = 0.05
_LAST_WORD_SECONDS = 5


def join(
    keepers: Iterable[rendezvous.Channel | None], call: tuple[Any, ...], patience: float | None = None
) -> int | None:
    """Run the call's command and return its exit status, or None if no running sandbox will take it.

    The first keeper of this build decides. Those of another are there for a while after an upgrade.
    """
    for keeper in filter(None, keepers):
        keeper.send("launch", rendezvous.BUILD, tuple(call))
        kind, *details = keeper.receive() if select.select([keeper], [], [], patience)[0] else ("silent",)
        if kind == "session":
            return _Session(keeper, *details).run()
        keeper.close()
        if kind == "elsewhere":
            return join([rendezvous.Channel.to(details[0])], call, patience)
        if kind == "unstarted" and patience is None:
            raise NotStartedError(*details)
        if kind != "stranger":
            break
    return None


class _Session:
    def __init__(
        self, keeper: rendezvous.Channel, ssh_argv: list[str], has_terminal: bool, relays_typing: bool
    ) -> None:
        self.keeper = keeper
        self.cooked = termios.tcgetattr(0) if has_terminal else None
        self.afterwards: list[list[Any]] = []
        self.signals, writer = os.pipe()
        os.set_blocking(writer, False)
        _signal.set_wakeup_fd(writer)
        for number in (*_PASSED_ON, _signal.SIGCHLD):
            if _signal.getsignal(number) != _signal.SIG_IGN or number == _signal.SIGCHLD:  # Respect nohup.
                _signal.signal(number, lambda *_: None)
        # Left to the master, reading the terminal would go on after Ctrl-Z.
        self.typing: int | None
        typed, self.typing = os.pipe() if relays_typing else (0, None)
        actions = [(os.POSIX_SPAWN_DUP2, typed, 0)] if relays_typing else []
        # ssh shares our process group. It must outlive these signals, to deliver the command's last words.
        self.ssh: int | None = os.posix_spawn(ssh_argv[0], ssh_argv, {}, file_actions=actions, setsigmask=_PASSED_ON)

    def run(self) -> int:
        kind, *details = self._converse()
        if kind != "exit":
            self._abandon_ssh()
            problem = details or ("the sandbox ended before the command did", "run it again; see `fumehood doctor`")
            raise SandboxError(*problem)
        while self.ssh is not None:  # It ends when the output has all arrived.
            if any(number in _PASSED_ON for number in os.read(self.signals, 64)):
                self._abandon_ssh()
            self._reap_ssh()
        # Until then leftovers may still run, and the guard would take the user's next edit for theirs.
        select.select([self.keeper], [], [], _SETTLE_SECONDS)
        self.keeper.close()
        for function, argument in self.afterwards:
            from fumehood import cli

            _signal.signal(_signal.SIGINT, _signal.default_int_handler)
            cli.afterwards(function, argument)
        return int(details[0])

    def _converse(self) -> tuple[Any, ...]:
        while True:
            sources = [self.keeper.fileno(), self.signals, *([] if self.typing is None else [0])]
            ready = select.select(sources, [], [], None if self.ssh else _LAST_WORD_SECONDS)[0]
            if not ready:
                return ("gone",)
            if 0 in ready:
                self._relay_typing()
            if self.signals in ready:
                for number in os.read(self.signals, 64):
                    if number in _PASSED_ON:
                        self.keeper.send("signal", _PASSED_ON[number])
                self._reap_ssh()
            if self.keeper.fileno() in ready:
                kind, *details = message = self.keeper.receive()
                if kind == "stopped":
                    self._suspend()
                elif kind == "stderr":
                    self._write_stderr(details[0])
                elif kind == "say":
                    raw = self.cooked is not None and os.isatty(2)
                    self._write_stderr(os.fsencode(details[0]).replace(b"\n", b"\r\n" if raw else b"\n"))
                elif kind == "afterwards":
                    self.afterwards.append(details)
                else:
                    return message

    def _relay_typing(self) -> None:
        assert self.typing is not None
        try:
            if line := os.read(0, 4096):
                os.write(self.typing, line)
                return
        except OSError:
            pass
        os.close(self.typing)
        self.typing = None

    @staticmethod
    def _write_stderr(data: bytes) -> None:
        try:
            while data:
                select.select([], [2], [])  # ssh makes it non-blocking.
                data = data[os.write(2, data) :]
        except OSError:
            pass

    def _reap_ssh(self) -> None:
        if self.ssh is not None and os.waitpid(self.ssh, os.WNOHANG)[0]:
            self.ssh = None

    def _abandon_ssh(self) -> None:
        if self.ssh is not None:
            os.kill(self.ssh, _signal.SIGKILL)
            os.waitpid(self.ssh, 0)
            self.ssh = None
        if self.cooked is not None:
            try:
                termios.tcsetattr(0, termios.TCSADRAIN, self.cooked)
                os.write(1, _PLAIN_TERMINAL)
            except (termios.error, OSError):
                pass  # The terminal has gone too.

    def _suspend(self) -> None:
        """The command stopped, so stop as it would have here, and wake it on `fg`."""
        if self.ssh is None:
            return
        select.select([], [], [], _DRAIN_SECONDS)
        os.kill(self.ssh, _signal.SIGSTOP)
        if self.cooked is not None:
            raw = termios.tcgetattr(0)
            termios.tcsetattr(0, termios.TCSADRAIN, self.cooked)
        handler = _signal.signal(_signal.SIGTSTP, _signal.SIG_DFL)
        # With a terminal the key went inside, so the rest of the job has not had its signal yet.
        os.kill(os.getpid() if self.cooked is None else 0, _signal.SIGTSTP)
        _signal.signal(_signal.SIGTSTP, handler)
        if self.cooked is not None:
            termios.tcsetattr(0, termios.TCSADRAIN, raw)
        os.kill(self.ssh, _signal.SIGCONT)
        os.kill(self.ssh, _signal.SIGWINCH)
        self.keeper.send("signal", "SIGCONT")
