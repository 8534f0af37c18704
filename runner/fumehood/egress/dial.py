"""Connects to a host for the sandbox: directly, or through the user's own proxy."""

import ipaddress
import itertools
import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import h11

from fumehood import variables
from fumehood.egress import names
from fumehood.egress.authority import Roots
from fumehood.egress.policy import Policy
from fumehood.egress.refusal import RefusedError
from fumehood.egress.wire import Peer
from fumehood.plan import is_loopback
from fumehood.settings.values import Destination

_CONNECT_SECONDS = 30
_NEXT_ADDRESS_SECONDS = 3
_MOST_ADDRESSES = 8


class Dialled(NamedTuple):
    socket: socket.socket
    early: bytes = b""  # What the server has said already.
    proxy: variables.Proxy | None = None  # If the other end is a proxy, which wants whole URLs.


def bypasses(no_proxy: str, target: Destination) -> bool:
    """NO_PROXY holds `*`, domains, addresses and networks; a domain or an address may have a port."""
    for entry in filter(None, re.split(r"[,\s]+", no_proxy)):
        with suppress(ValueError):
            if entry == "*":
                return True
            if "/" in entry:
                if ipaddress.ip_address(target.host) in ipaddress.ip_network(entry, strict=False):
                    return True
                continue
            host, port = names.typed_place(entry.lstrip("*."))
            if any(names.covers(Destination(spelling, port), target) for spelling in (host, f"*.{host}")):
                return True
    return False


def _resolve(place: Destination) -> list[str]:
    """The families take turns, so that one without a route costs one wait."""
    # As bytes, or Python would apply IDNA rules of its own.
    found = socket.getaddrinfo(place.host.encode(), place.port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(names.canonical(str(entry[4][0]).partition("%")[0]) for entry in found))
    first = [address for address in addresses if (":" in address) == (":" in addresses[0])]
    turns = itertools.zip_longest(first, (address for address in addresses if address not in first))
    return [address for pair in turns for address in pair if address][:_MOST_ADDRESSES]


def _connect(addresses: list[str], port: int | None) -> socket.socket:
    address, *others = addresses
    try:
        connection = socket.create_connection(
            (address, port or 0), _NEXT_ADDRESS_SECONDS if others else _CONNECT_SECONDS
        )
    except OSError:
        if not others:
            raise
        return _connect(others, port)
    connection.settimeout(_CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return connection


def proxy_refused(proxy: variables.Proxy, status: int) -> RefusedError:
    remedy = "check the password in HTTPS_PROXY and HTTP_PROXY" if status == 407 else ""
    return RefusedError(502, f"the user's own proxy at {proxy.place} answered {status}", remedy)


def _tunnel(connection: socket.socket, proxy: variables.Proxy, target: Destination) -> Dialled:
    peer = Peer(connection, h11.CLIENT)
    headers = [(b"Host", str(target).encode()), *proxy.headers]
    try:
        peer.send(h11.Request(method="CONNECT", target=str(target), headers=headers), h11.EndOfMessage())
        while not isinstance(answer := peer.receive(_CONNECT_SECONDS), h11.Response):
            pass
        if answer.status_code // 100 != 2:
            raise proxy_refused(proxy, answer.status_code)
    except BaseException:
        connection.close()
        raise
    return Dialled(connection, peer.http.trailing_data[0])


class Dialler:
    def __init__(self, policy: Policy, roots: Roots) -> None:
        self._policy = policy
        self._roots = roots
        self.follow({})

    def follow(self, env: Mapping[str, str]) -> None:
        """Take up the proxies of the latest launch."""
        self._tunnel_proxy, self._plain_proxy = variables.proxies(env)
        self._no_proxy = env.get("no_proxy") or env.get("NO_PROXY", "")

    def _reach(self, target: Destination, *, plain: bool) -> Dialled:
        proxy = self._plain_proxy if plain else self._tunnel_proxy
        if proxy is None or is_loopback(target) or bypasses(self._no_proxy, target):
            return Dialled(_connect(self._policy.usable(target, _resolve(target)), target.port))
        with suppress(socket.gaierror):  # Behind a proxy, often only the proxy knows outside names.
            addresses = _resolve(target)
            for address in addresses:  # It may pick any of them.
                self._policy.usable(target, [address])
        try:
            connection = _connect(_resolve(proxy.place), proxy.place.port)
            return Dialled(connection, proxy=proxy) if plain else _tunnel(connection, proxy, target)
        except (OSError, h11.ProtocolError):
            raise RefusedError(502, f"the user's own proxy at {proxy.place} does not answer") from None

    def tunnel(self, target: Destination) -> Dialled:
        return self._dial(target, plain=False, tls=False)

    def http(self, target: Destination, *, tls: bool) -> Dialled:
        return self._dial(target, plain=not tls, tls=tls)

    def _dial(self, target: Destination, *, plain: bool, tls: bool) -> Dialled:
        self._policy.check_name(target)
        try:
            dialled = self._reach(target, plain=plain)
            if tls:
                dialled.socket.settimeout(_CONNECT_SECONDS)
                return Dialled(self._roots.verifier().wrap_socket(dialled.socket, server_hostname=target.host))
        except socket.gaierror:
            raise RefusedError(502, f"{target.host} does not resolve") from None
        except ssl.SSLCertVerificationError as error:
            remedy = "name its CA in SSL_CERT_FILE, if that is a private one"
            raise RefusedError(
                502, f"the certificate of {target} is not valid ({error.verify_message})", remedy
            ) from None
        except OSError as error:
            raise RefusedError(502, f"cannot connect to {target}: {error.strerror or 'timed out'}") from None
        return dialled
