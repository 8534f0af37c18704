"""Bounds the proxy's connections, so that neither a flood nor idlers shut out the rest."""

import socket
import threading
import time
from contextlib import suppress

from fumehood.egress.refusal import RefusedError
from fumehood.settings.values import Destination

MOST_CONNECTIONS = 200
MOST_TO_ONE_HOST = 160
MOST_DECRYPTED = 64  # To one host. Each has two sets of TLS buffers.
_SILENT_TUNNEL_SECONDS = 30
_LEAVING_SECONDS = 1


def too_many() -> RefusedError:
    return RefusedError(503, f"the sandbox has {MOST_CONNECTIONS} connections open, which is the limit; close some")


class Seat:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.host: str | None = None
        self.evicted = self.is_tunnel = False
        self.wait()

    def wait(self) -> None:
        """It has yet to say what it wants, so it gives way to any newer one."""
        self.yields_from: float = time.monotonic()

    def expect(self) -> None:
        """It has been let through, and is about to speak."""
        self.yields_from = time.monotonic() + _SILENT_TUNNEL_SECONDS

    def finish(self) -> None:
        self.host, self.yields_from = None, 0

    def carry(self) -> None:
        self.is_tunnel = True
        self.expect()

    def hold(self) -> None:
        self.yields_from = float("inf")


class Seats:
    def __init__(self) -> None:
        self._taken: set[Seat] = set()
        self._changed = threading.Condition()

    def take(self, connection: socket.socket) -> Seat | None:
        """When all are taken, the one that has been idle for longest is given up."""
        with self._changed:
            if len(self._taken) >= MOST_CONNECTIONS:
                idlest = min(self._taken, key=lambda seat: (seat.evicted, seat.yields_from))
                if idlest.yields_from > time.monotonic():
                    return None
                idlest.evicted = True
                with suppress(OSError):
                    # One that is waiting can still be told why.
                    idlest.socket.shutdown(socket.SHUT_RDWR if idlest.is_tunnel else socket.SHUT_RD)
                if not self._changed.wait_for(lambda: len(self._taken) < MOST_CONNECTIONS, _LEAVING_SECONDS):
                    return None
            self._taken.add(seat := Seat(connection))
            return seat

    def aim(self, seat: Seat, target: Destination, *, decrypted: bool) -> None:
        most = MOST_DECRYPTED if decrypted else MOST_TO_ONE_HOST
        with self._changed:
            if seat.evicted:
                raise too_many()
            seat.hold()
            if seat.host != target.host and sum(other.host == target.host for other in self._taken) >= most:
                why = f"the sandbox has {most} connections to {target.host}, which is the limit; close some"
                raise RefusedError(503, why)
            seat.host = target.host

    def leave(self, seat: Seat) -> None:
        with self._changed:
            self._taken.remove(seat)
            seat.socket.close()
            self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            for seat in self._taken:
                with suppress(OSError):
                    seat.socket.shutdown(socket.SHUT_RDWR)
