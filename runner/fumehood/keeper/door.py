"""A socket inside the sandbox at which the keeper answers."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fumehood import inside
from fumehood.errors import FumehoodError, UsageError
from fumehood.keeper.lines import Lines, accept_in_threads, listen
from fumehood.keeper.service import Joining, Running, Service

_QUESTION_SECONDS = 10


class Door(Service):
    """Its forward stays for the sandbox's life, since starting ssh would slow each launch. Closed, it hangs up."""

    most_at_once = 16
    is_socket_inside = True

    def __init__(self, running: Running) -> None:
        self.running = running
        self.context = running.context  # The latest session's, which knows the user's display and agent.
        self.place = inside.RUNTIME / self.name
        self.host_end = running.plan.runtime_file(self.name)
        self.is_open = False
        self.visitors: set[socket.socket] = set()
        self.serve(listen(self.host_end, self.most_at_once))
        if self.is_socket_inside:
            running.link.forward(f"-R{self.place}:{self.host_end}")

    def serve(self, listener: socket.socket) -> None:
        accept_in_threads(listener, self._admit, self.most_at_once)

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False
        for connection in list(self.visitors):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def join(self, session: Joining) -> None:
        self.context = session.context

    @contextmanager
    def visit(self, connection: socket.socket) -> Iterator[None]:
        """While this lasts, closing the door ends the connection."""
        self.visitors.add(connection)
        try:
            with suppress(OSError):
                yield
        finally:
            self.visitors.discard(connection)

    def _admit(self, connection: socket.socket) -> None:
        with connection, self.visit(connection):
            if self.is_open:
                self.attend(connection)

    def attend(self, connection: socket.socket) -> None:
        raise NotImplementedError


class Counter(Door):
    """A door for `stand_ins.py`: one question, and one answer."""

    def attend(self, connection: socket.socket) -> None:
        with Lines(connection) as asker:
            try:
                remark, content = self.reply(_words(asker.read(_QUESTION_SECONDS)))
                asker.write(json.dumps([0, remark]), content)
            except FumehoodError as error:
                asker.write(json.dumps([1, f"fumehood: {'; '.join(filter(None, (error.problem, error.hint)))}\n"]))

    def reply(self, question: list[str]) -> tuple[str, bytes]:
        """What the stand-in prints on stderr, and on stdout. The question has at least one word."""
        raise NotImplementedError


def _words(line: str | None) -> list[str]:
    with suppress(ValueError, RecursionError):
        words = json.loads(line or "")
        if isinstance(words, list) and words and all(isinstance(word, str) for word in words):
            return words
    raise UsageError("the request is malformed or too long")
