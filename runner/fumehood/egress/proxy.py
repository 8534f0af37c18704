"""The proxy: one thread for each connection from the sandbox, and nothing in one is believed."""

import hmac
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import h11

from fumehood.egress import names, opening, wire
from fumehood.egress.authority import Roots
from fumehood.egress.dial import Dialler
from fumehood.egress.policy import Policy
from fumehood.egress.refusal import RefusedError
from fumehood.egress.relay import Relay, end_to_end
from fumehood.egress.seats import Seat, Seats, too_many
from fumehood.egress.traffic import Row, Traffic
from fumehood.egress.vault import Vault
from fumehood.egress.wire import Peer
from fumehood.keeper import lines
from fumehood.settings.values import Destination
from fumehood.variables import Endpoint

HEAD_SECONDS = 20.0
_IDLE_SECONDS = 300
_LINGER_SECONDS = 1
_BACKLOG = 4096
_RECENT_REFUSALS = 20
_URL = re.compile(rb"http(s?)://([^/?#]*)(.*)", re.I)
_DENIED_ALERT = b"\x15\x03\x03\x00\x02\x02\x31"  # TLS's fatal access_denied.


class Proxy:
    def __init__(self, policy: Policy, roots: Roots, server_for: Callable[[str], ssl.SSLContext]) -> None:
        self.policy = policy
        self.server_for = server_for
        self.dialler = Dialler(policy, roots)
        self.vault = Vault()
        self.traffic = Traffic()
        self.seats = Seats()
        self.login = b""  # The Proxy-Authorization to insist on.
        self.is_open = False

    def listen(self, path: Path, only: Destination | None = None) -> None:
        """With `only`, each connection is taken as a tunnel to there."""
        lines.accept_all(lines.listen(path, _BACKLOG), lambda connection: self._admit(connection, only))

    def _admit(self, connection: socket.socket, only: Destination | None) -> None:
        if self.is_open and (seat := self.seats.take(connection)):
            threading.Thread(target=_Visit(self, seat).attend, args=(only,), daemon=True).start()
            return
        with connection, suppress(OSError):
            if self.is_open:
                self.traffic.refused(None, too_many())
                connection.send(too_many().response(), socket.MSG_DONTWAIT)


def _place(text: bytes, default_port: int | None) -> Destination:
    with suppress(ValueError):
        if (place := names.place(text.decode("ascii"), default_port)).port:
            return place
    raise RefusedError(400, "the request does not name a valid HOST:PORT")


class _Visit:
    def __init__(self, proxy: Proxy, seat: Seat) -> None:
        self._proxy = proxy
        self._seat = seat
        self._client = Peer(seat.socket, h11.SERVER)
        self._relay = Relay(proxy.dialler)
        self._opened = ExitStack()
        self._target: Destination | None = None
        self._method = b""
        self._speaks = "http"  # Or "tls" in a tunnel that has no HTTP to refuse in; or "" once bytes are flowing.

    def attend(self, only: Destination | None) -> None:
        try:
            with self._opened, suppress(OSError, EOFError, h11.LocalProtocolError):
                self._opened.callback(self._relay.close)
                try:
                    self._tunnel(only, b"") if only else self._serve(None)
                except RefusedError as refusal:
                    self._refuse(refusal)
                except TimeoutError:
                    self._refuse(RefusedError(408, "the request came too slowly"))
                except h11.RemoteProtocolError as error:
                    too_large = f"the request's headers are larger than {wire.LARGEST_HEAD >> 10} KiB"
                    status = error.error_status_hint
                    self._refuse(RefusedError(status, too_large if status == 431 else "the request is not valid HTTP"))
        finally:
            self._proxy.seats.leave(self._seat)

    def _refuse(self, refusal: RefusedError) -> None:
        refusal = too_many() if self._seat.evicted else refusal
        self._proxy.traffic.refused(self._target, refusal)
        client = self._client
        client.socket.settimeout(_LINGER_SECONDS)
        if self._speaks == "tls":
            client.socket.sendall(_DENIED_ALERT)
        elif self._speaks and client.http.our_state is not h11.SEND_BODY:
            client.socket.sendall(refusal.response(with_body=self._method != b"HEAD"))
        self._seat.finish()
        # Closing on a client that is still sending would reset it before it reads why.
        self._seat.socket.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + _LINGER_SECONDS
        while time.monotonic() < deadline and wire.readable(self._seat.socket, seconds=deadline - time.monotonic()):
            if wire.read_now(self._seat.socket) == b"":
                break

    def _next_request(self, *, first: bool) -> h11.Request:
        client = self._client
        self._seat.wait()
        if not (first or client.http.trailing_data[0] or wire.readable(client.socket, seconds=_IDLE_SECONDS)):
            raise EOFError
        if not isinstance(request := client.receive(HEAD_SECONDS), h11.Request):
            raise too_many() if self._seat.evicted and first else EOFError
        self._method = request.method
        return request

    def _serve(self, within: Endpoint | None) -> None:
        """Requests to the proxy itself, or those within a tunnel."""
        http, first = self._client.http, True
        while True:
            request = self._next_request(first=first)
            if not within:
                self._target = None
                login = dict(request.headers).get(b"proxy-authorization", b"")
                if self._proxy.login and not hmac.compare_digest(login, self._proxy.login):
                    raise RefusedError(407, "this proxy needs the password in $HTTPS_PROXY")
            if request.method == b"CONNECT":
                if within or not isinstance(self._client.receive(HEAD_SECONDS), h11.EndOfMessage):
                    raise RefusedError(400, "CONNECT cannot have a body, or come inside a tunnel")
                return self._tunnel(_place(request.target, None), b"HTTP/1.1 200 Connected\r\n\r\n")
            self._forward(request, *self._aim(request, within))
            if http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                return None
            http.start_next_cycle()
            first = False

    def _aim(self, request: h11.Request, within: Endpoint | None) -> tuple[Endpoint, bytes]:
        """Where a request goes, and its path there."""
        if url := _URL.fullmatch(request.target):
            endpoint = Endpoint(_place(url[2], 443 if url[1] else 80), tls=bool(url[1]))
            if within and endpoint != within:
                raise RefusedError(403, f"the request's URL names another server than {within.place}")
            return endpoint, url[3] if url[3].startswith(b"/") else b"/" + url[3]
        if not request.target.startswith(b"/"):
            raise RefusedError(400, "the request's target is neither a path nor an HTTP URL")
        if not within:
            self._explain()
            raise EOFError
        return within, request.target

    def _explain(self) -> None:
        """The proxy's own page, for an agent whose client hid the reason for a refusal."""
        reasons = list(dict.fromkeys(event["why"] for event in reversed(self._proxy.traffic.events()) if event["why"]))
        body = "\n".join(reasons[:_RECENT_REFUSALS] or ["Nothing has been refused."]).encode() + b"\n"
        self._client.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def _admit(self, target: Destination) -> Endpoint | None:
        """Returns how the target is guarded, if a secret goes there."""
        self._target = target
        guarded = self._proxy.vault.guarding(target)
        self._proxy.seats.aim(self._seat, target, decrypted=bool(guarded and guarded.tls))
        self._proxy.policy.check_name(target)
        return guarded

    def _forward(self, request: h11.Request, endpoint: Endpoint, path: bytes) -> None:
        target = endpoint.place
        guarded = self._admit(target)
        headers = end_to_end(request)
        if (host := dict(request.headers).get(b"host")) is None:
            headers.append((b"Host", str(target).encode()))
        elif (guarded or self._proxy.policy.by_name) and _place(host, target.port) != target:
            raise RefusedError(403, f"the Host header names another server than {target}")
        if guarded and guarded != endpoint:
            raise RefusedError(403, f"{target} must be asked in {'HTTPS' if guarded.tls else 'plain HTTP'}")
        if guarded:
            headers = self._proxy.vault.signed(endpoint, request.method, path, headers)
        self._relay.connect(endpoint)
        row = self._proxy.traffic.note(target, "secret" if guarded else "allowed")
        if self._relay.exchange(self._client, request.method, path, headers, row):
            self._splice(*self._relay.websocket(self._client), row)

    def _tunnel(self, target: Destination, greeting: bytes) -> None:
        early = self._client.http.trailing_data[0]
        if guarded := self._admit(target):
            if early and guarded.tls:
                raise RefusedError(400, "TLS must wait for the answer to CONNECT")
            self._client.write(greeting)
            return self._serve_within(guarded, early, decrypt=guarded.tls)
        server = self._proxy.dialler.tunnel(target)
        self._opened.enter_context(server.socket)
        self._client.write(greeting)
        if self._proxy.policy.by_name:
            early, verdict = self._opening(target, early, server.socket, spoken=bool(server.early))
            if verdict == "http":
                server.socket.close()
                return self._serve_within(Endpoint(target, tls=False), early, decrypt=False)
        return self._splice(server.socket, (early, server.early), self._proxy.traffic.note(target, "allowed"))

    def _opening(
        self, target: Destination, data: bytes, server: socket.socket, *, spoken: bool
    ) -> tuple[bytes, opening.Opening]:
        """The client's first bytes, held back until it is clear that they name no other server."""
        client = self._client.socket
        self._seat.expect()
        # In SMTP and the like the server speaks first, which no web server does.
        may_greet = not data and target.port not in (80, 443)
        if may_greet and (spoken or wire.readable(client, server) == [server]):
            return b"", "pass"
        deadline = time.monotonic() + (HEAD_SECONDS if data or may_greet else _IDLE_SECONDS)
        while (verdict := opening.judge(data, *target)) == "incomplete":
            if len(data) > wire.LARGEST_HEAD or not wire.readable(client, seconds=deadline - time.monotonic()):
                raise TimeoutError if data else EOFError
            if (more := wire.read_now(client)) == b"":
                raise EOFError
            data += more or b""
        if verdict == "other name":
            raise self._other_name(target)
        return data, verdict

    def _other_name(self, target: Destination) -> RefusedError:
        self._speaks = "tls"
        return RefusedError(403, f"the TLS handshake does not name {target.host} as its server")

    def _serve_within(self, endpoint: Endpoint, early: bytes, *, decrypt: bool) -> None:
        connection = self._seat.socket
        self._seat.expect()
        if decrypt:
            context = self._proxy.server_for(endpoint.place.host)
            connection = self._opened.enter_context(connection.dup())  # The seat keeps its own, to end this one by.
            connection.settimeout(HEAD_SECONDS)
            try:
                connection = self._opened.enter_context(context.wrap_socket(connection, server_side=True))
            except ssl.SSLError as error:
                if error.reason == "CALLBACK_FAILED":
                    raise self._other_name(endpoint.place) from None
                self._speaks = ""
                why = f"TLS with {endpoint.place} failed; the client must trust the CA in $SSL_CERT_FILE"
                raise EOFError if isinstance(error, ssl.SSLEOFError) else RefusedError(502, why) from None
        self._client = Peer(connection, h11.SERVER)
        if early:
            self._client.http.receive_data(early)
        elif not wire.readable(connection, seconds=_IDLE_SECONDS):  # Clients connect ahead of need.
            raise EOFError
        self._serve(endpoint)

    def _splice(self, server: socket.socket, early: tuple[bytes, bytes], row: Row) -> None:
        def count(sent: int, received: int) -> None:
            row.add(sent, received)
            self._seat.carry()

        self._speaks = ""
        self._seat.carry()
        wire.splice(self._client.socket, server, early, count, lambda: self._seat.evicted)
