"""Counts a sandbox's sessions, opens and closes its grants around them, and decides when it ends."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fumehood.errors import FumehoodError, SandboxError
from fumehood.keeper.link import Link
from fumehood.keeper.service import Service

_BACKGROUND_CHECK_SECONDS = 2.0
# However short the idle timeout, the launch that started the sandbox gets its turn.
_FIRST_LAUNCH_SECONDS = 5.0


class EndingError(Exception):
    """The sandbox takes no more sessions."""


class Occupancy:
    def __init__(self, link: Link, idle_timeout: float) -> None:
        self.services: list[Service] = []
        self.sessions = 0
        self.background = False
        self.idle_timeout = idle_timeout
        self.idle_since = time.monotonic()
        self.reason: FumehoodError | None = None
        self._link = link
        self._used = False
        self._open: list[Service] = []
        self._changing = threading.Lock()
        self._wake = threading.Event()

    def end(self, reason: FumehoodError) -> None:
        self.reason = self.reason or reason
        self._wake.set()

    def container_ended(self) -> None:
        self.end(SandboxError("the sandbox's container ended", "run it again; see `fumehood doctor`"))

    @contextmanager
    def session(self, idle_timeout: float, *, is_up: bool) -> Iterator[None]:
        """A launch that is turned away here has given up none of its input, so it can start another sandbox."""
        with self._changing:
            if is_up and not self.reason and self._link.has_gone():
                self.container_ended()
            if self.reason:
                raise EndingError
            self.sessions += 1
            self.idle_timeout, self._used = idle_timeout, True
        try:
            yield
        finally:
            with self._changing:
                self.sessions -= 1
                self._settle()
            self._wake.set()

    def open_services(self) -> None:
        with self._changing:
            for service in self.services:
                if service not in self._open:
                    service.open()
                    self._open.append(service)

    def close_services(self) -> None:
        with self._changing:
            self._close_all()

    def _close_all(self) -> None:
        while self._open:
            try:
                self._open.pop().close()
            except Exception as error:
                self.end(SandboxError(f"the sandbox was stopped, as a grant could not be closed: {error}"))

    def _settle(self) -> None:
        """After the last session, nothing runs and nothing is granted. New sessions wait for this."""
        if self.sessions or self.reason:
            return
        outcome = self._link.sweep()
        self.background = outcome == "busy"
        self.idle_since = time.monotonic()
        if outcome == "swept":
            self._close_all()
        elif not self.background:
            self.end(SandboxError("the sandbox was stopped, as what was left running in it could not be ended"))

    def wait_for_end(self) -> None:
        """Sleeps, using no CPU, until the sandbox has been idle for long enough or is told to end."""
        self.idle_since = time.monotonic()
        while not self.reason:
            self._wake.clear()
            with self._changing:
                pause = self._next_look()
            if not self.reason:
                self._wake.wait(pause)

    def _next_look(self) -> float | None:
        if self.background and not self.sessions:
            self._settle()
        if self.sessions:
            return None
        if self.background:
            return _BACKGROUND_CHECK_SECONDS
        if not self.idle_timeout:
            return None
        timeout = self.idle_timeout if self._used else max(self.idle_timeout, _FIRST_LAUNCH_SECONDS)
        left = self.idle_since + timeout - time.monotonic()
        if left <= 0:
            self.end(SandboxError("the sandbox was idle"))
        return left
