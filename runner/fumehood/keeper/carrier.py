"""What carries the link: a socket straight to the init if it can reach one, or else the engine's stdin and stdout."""

import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from fumehood import inside
from fumehood.plan import Plan

_ENGINE_SECONDS = 5


def _listen(plan: Plan) -> socket.socket | None:
    """By way of the folder's descriptor, since its path may be too long for a socket's."""
    (plan.brief / inside.SHORTCUT).unlink(missing_ok=True)
    folder = os.open(plan.brief, os.O_RDONLY)
    try:
        return socket.create_server(f"/proc/self/fd/{folder}/{inside.SHORTCUT}", family=socket.AF_UNIX)
    except OSError:  # Not every file system can hold one.
        return None
    finally:
        os.close(folder)


class Carrier:
    def __init__(self, plan: Plan, stream: socket.socket) -> None:
        """Before the init is sent its first line, which it waits for."""
        self._stream, self._place = stream, plan.brief / inside.SHORTCUT
        self._listener = None if plan.engine.remote else _listen(plan)
        self._watch: threading.Thread | None = None

    def chosen(self, seconds: float, hang_up: Callable[[], None]) -> socket.socket:
        """The one that the init took. The shortcut's socket goes before any session starts."""
        if self._listener is None:
            return self._stream
        with self._listener:
            ready = select.select([self._listener, self._stream], [], [], seconds)[0]
            self._place.unlink()
            if self._listener not in ready:
                return self._stream
            self._watch = threading.Thread(target=self._outlast_engine, args=(hang_up,), daemon=True)
            self._watch.start()
            return self._listener.accept()[0]

    def _outlast_engine(self, hang_up: Callable[[], None]) -> None:
        """A container that the engine has lost may have no network, and its firewall cannot be updated."""
        with self._stream, suppress(OSError):
            while self._stream.recv(4096):
                pass
        hang_up()

    def await_engine(self) -> None:
        """The shortcut closes before the engine has passed on what the init said, or removed the container."""
        if self._watch:
            self._watch.join(_ENGINE_SECONDS)
