"""Moving HTTP messages and plain bytes between sockets. h11 does all the parsing."""

import select
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import h11

_CHUNK = 1 << 16
_BURST = 1 << 18  # What a writable socket to the link takes whole, once its buffer is set to this.
_HTTP_CHUNK = 1 << 14  # A client that stops reading leaves several copies of one waiting.
LARGEST_HEAD = 1 << 16
STALL_SECONDS = 600
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


def _decrypted(connection: socket.socket) -> bool:
    return isinstance(connection, ssl.SSLSocket) and connection.pending() > 0


def readable(*connections: socket.socket, seconds: float | None = None) -> list[socket.socket]:
    if ready := list(filter(_decrypted, connections)):
        return ready
    watch = select.poll()  # select() fails on descriptors past 1023.
    for connection in connections:
        watch.register(connection, select.POLLIN)
    found = dict(watch.poll(None if seconds is None else max(seconds, 0) * 1000))
    return [connection for connection in connections if connection.fileno() in found]


def read_now(connection: socket.socket) -> bytes | None:
    """None if nothing has come, or only one of TLS's own messages."""
    connection.setblocking(False)
    try:
        return connection.recv(_HTTP_CHUNK)
    except _NOT_YET:
        return None


class Peer:
    """One side of an HTTP conversation."""

    def __init__(self, connection: socket.socket, role: Any) -> None:
        self.socket = connection
        self.http = h11.Connection(role, max_incomplete_event_size=LARGEST_HEAD)

    def receive(self, seconds: float = STALL_SECONDS) -> Any:
        """The next event. The time is for all of it, so that a trickle cannot stretch it."""
        deadline = time.monotonic() + seconds
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if not readable(self.socket, seconds=deadline - time.monotonic()):
                raise TimeoutError
            self.take_in()
        return event

    def take_in(self) -> bytes | None:
        if (data := read_now(self.socket)) is not None:
            self.http.receive_data(data)
        return data

    def send(self, *events: Any) -> None:
        self.write(b"".join(self.http.send(event) or b"" for event in events))

    def write(self, data: bytes) -> None:
        if data:
            self.socket.settimeout(STALL_SECONDS)
            self.socket.sendall(data)


class _Flow:
    """One direction of a tunnel. It reads only what its sink has room for, so a slow reader costs no memory."""

    def __init__(
        self, source: socket.socket, sink: socket.socket, room: int, held: bytes, count: Callable[[int], None]
    ) -> None:
        self.source, self.sink, self.room, self.held, self.count = source, sink, room, memoryview(held), count
        self.ended = self.needs_room = False

    def move(self) -> None:
        size, self.needs_room = self.room if self.needs_room else _CHUNK, False
        with suppress(*_NOT_YET):
            if not self.held:
                self.held = memoryview(self.source.recv(size))
                self.ended = not self.held
            if self.ended:
                socket.socket.shutdown(self.sink, socket.SHUT_WR)  # SSLSocket's own would stop decrypting.
            else:
                self.count(sent := self.sink.send(self.held))
                self.held = self.held[sent:] or memoryview(b"")
                self.needs_room = sent > _HTTP_CHUNK

    def awaited(self) -> tuple[int, int]:
        if self.held or self.needs_room:
            return self.sink.fileno(), select.POLLOUT
        return self.source.fileno(), select.POLLIN


def splice(
    near: socket.socket,
    far: socket.socket,
    early: tuple[bytes, bytes],
    count: Callable[[int, int], None],
    given_up: Callable[[], bool],
) -> None:
    """Carry bytes both ways until both have ended. `early` is what each had already sent."""
    flows = [
        _Flow(near, far, _CHUNK, early[0], lambda size: count(size, 0)),
        _Flow(far, near, _BURST, early[1], lambda size: count(0, size)),
    ]
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BURST)
    near.setblocking(False)
    far.setblocking(False)
    while (flows := [flow for flow in flows if not flow.ended]) and not given_up():
        wanted = {near.fileno(): 0}  # To notice that the sandbox has hung up.
        for descriptor, event in (flow.awaited() for flow in flows):
            wanted[descriptor] = wanted.get(descriptor, 0) | event
        watch = select.poll()
        for descriptor, event in wanted.items():
            watch.register(descriptor, event)
        buffered = [flow for flow in flows if not flow.held and _decrypted(flow.source)]
        ready = dict(watch.poll(0 if buffered else None))
        if near.fileno() in ready and not wanted[near.fileno()]:
            if flows[0].source is not near:
                return
            # What it sent before hanging up is still owed to a slow server.
            flows[:] = flows[:1]
            far.settimeout(STALL_SECONDS)
            buffered = flows
        for flow in flows:
            if flow in buffered or flow.awaited()[0] in ready:
                flow.move()
