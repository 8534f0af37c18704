"""Connections that come from inside the sandbox, read a bounded line at a time."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

LONGEST_LINE = 1 << 18
_MOST_AT_ONCE = 256


class Lines:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._reader = connection.makefile("rb")

    def read(self, seconds: float | None = None) -> str | None:
        """None at the end, and for a line that is late or too long."""
        with suppress(OSError, ValueError):
            self._connection.settimeout(seconds)
            line = self._reader.readline(LONGEST_LINE)
            self._connection.settimeout(None)
            if line.endswith(b"\n"):
                return os.fsdecode(line[:-1])
        return None

    def write(self, line: str, following: bytes = b"") -> None:
        with suppress(OSError):
            self._connection.sendall(os.fsencode(line) + b"\n" + following)

    def finish(self) -> None:
        """Say that no more will come, and keep listening."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        self._reader.close()
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def accept_all(listener: socket.socket, admit: Callable[[socket.socket], None]) -> None:
    """In a thread of its own, until the process ends."""

    def accept() -> None:
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                time.sleep(0.1)  # Out of descriptors, for now.
            else:
                admit(connection)

    threading.Thread(target=accept, daemon=True).start()


def accept_in_threads(listener: socket.socket, handle: Callable[[socket.socket], None], most: int) -> None:
    """Past `most` at once, a connection is closed unanswered."""
    room = threading.BoundedSemaphore(most)

    def attend(connection: socket.socket) -> None:
        try:
            handle(connection)
        finally:
            room.release()

    def admit(connection: socket.socket) -> None:
        if room.acquire(blocking=False):
            threading.Thread(target=attend, args=(connection,), daemon=True).start()
        else:
            connection.close()

    accept_all(listener, admit)


def listen(path: Path, most: int) -> socket.socket:
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen(most)
    return listener


def serve(path: Path, handle: Callable[[Lines], None]) -> None:
    accept_in_threads(listen(path, _MOST_AT_ONCE), lambda connection: handle(Lines(connection)), _MOST_AT_ONCE)
