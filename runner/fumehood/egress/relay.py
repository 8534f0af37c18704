"""Carries HTTP requests to their server, one at a time, and streams the answers back."""

from contextlib import suppress
from typing import Any

import h11

from fumehood.egress import wire
from fumehood.egress.dial import Dialled, Dialler, proxy_refused
from fumehood.egress.refusal import RefusedError
from fumehood.egress.traffic import Row
from fumehood.egress.vault import Headers
from fumehood.egress.wire import Peer
from fumehood.variables import Endpoint

_HOP_BY_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"upgrade", b"expect"}
_WEBSOCKET = [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]


def end_to_end(message: Any, *also_dropped: bytes) -> Headers:
    """No upgrade but WebSocket's passes: after one to HTTP/2, requests could not be checked."""
    headers = dict(message.headers)
    dropped = {*_HOP_BY_HOP, *also_dropped, *([b"content-length"] if b"transfer-encoding" in headers else [])}
    kept = [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]
    return kept + (_WEBSOCKET if headers.get(b"upgrade", b"").lower() == b"websocket" else [])


class Relay:
    """It keeps one connection to a server, for as long as the client keeps asking the same one."""

    def __init__(self, dialler: Dialler) -> None:
        self._dialler = dialler
        self._kept: tuple[Endpoint, Dialled, Peer] | None = None
        self._reused = False

    def close(self) -> None:
        if self._kept:
            self._kept[1].socket.close()
            self._kept = None

    def _still_open(self, server: Peer) -> bool:
        with suppress(OSError):
            if server.http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE} and not server.http.trailing_data[0]:
                server.http.start_next_cycle()
                return wire.read_now(server.socket) is None
        return False

    def connect(self, endpoint: Endpoint) -> None:
        self._reused = bool(self._kept and self._kept[0] == endpoint and self._still_open(self._kept[2]))
        if not self._reused:
            self.close()
            dialled = self._dialler.http(endpoint.place, tls=endpoint.tls)
            self._kept = endpoint, dialled, Peer(dialled.socket, h11.CLIENT)

    def exchange(self, client: Peer, method: bytes, path: bytes, headers: Headers, row: Row) -> bool:
        """True if both have switched to a WebSocket, which `splice` then carries."""
        assert self._kept
        endpoint, (_, _, proxy), server = self._kept
        if proxy:
            path = b"http://" + str(endpoint.place).removesuffix(":80").encode() + path
            headers = [*headers, *proxy.headers]
        self._upload(client, server, h11.Request(method=method, target=path, headers=headers), row)
        ready: list[Any] = []  # What arrives together is sent on together.
        while True:
            try:
                event: Any = server.http.next_event()
                if event is h11.NEED_DATA:
                    client.send(*ready)
                    ready.clear()
                    self._await(client, server)
                    continue
            except (h11.RemoteProtocolError, OSError):
                if self._reused:  # It closed an idle connection just then. Clients know that, and try again.
                    raise ConnectionResetError from None
                raise RefusedError(502, f"{endpoint.place} did not give a whole HTTP answer") from None
            if isinstance(event, h11.Data):
                row.add(0, len(event.data))
                ready.append(h11.Data(data=event.data))
            elif isinstance(event, h11.EndOfMessage):
                client.send(*ready, h11.EndOfMessage())
                return False
            elif proxy and event.status_code == 407:
                raise proxy_refused(proxy, 407)
            elif event.status_code == 101 or event.status_code >= 200:
                # A server may answer a secret with a session's cookie, which is as good as the secret.
                kept = end_to_end(event, *([b"set-cookie"] if row.verdict == "secret" else []))
                ready.append(type(event)(status_code=event.status_code, reason=event.reason, headers=kept))
                if event.status_code == 101:
                    client.send(*ready)
                    return True

    def _upload(self, client: Peer, server: Peer, head: h11.Request, row: Row) -> None:
        if client.http.they_are_waiting_for_100_continue:
            client.send(h11.InformationalResponse(status_code=100, headers=[]))
        event: Any = head
        while True:
            try:
                server.send(event)
            except OSError:
                return  # It may have answered early, to say why it stopped reading.
            if isinstance(event, h11.EndOfMessage):
                return
            if isinstance(event := client.receive(), h11.Data):
                row.add(len(event.data), 0)
            else:
                event = h11.EndOfMessage()  # Without trailers, which nothing has checked.

    def _await(self, client: Peer, server: Peer) -> None:
        """A client that gives up is passed on at once: the API stops working, and charging, when we hang up."""
        watched = [server.socket] if client.http.trailing_data[0] else [server.socket, client.socket]
        if server.socket in wire.readable(*watched):
            server.take_in()
        elif client.take_in() == b"":
            raise EOFError

    def websocket(self, client: Peer) -> tuple[Any, tuple[bytes, bytes]]:
        """The server's socket, and what each side has sent since the switch."""
        assert self._kept
        server = self._kept[2]
        return server.socket, (client.http.trailing_data[0], server.http.trailing_data[0])
