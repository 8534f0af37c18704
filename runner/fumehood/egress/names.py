"""Hosts in one spelling, so that comparing them is comparing text. Every launch imports this."""

import _socket
import re

from fumehood.settings.values import Destination

_NAME = re.compile(r"(?=.{1,253}\Z)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_NUMBER = re.compile(r"0x[0-9a-f]*|[0-9]+")
_PLACE = re.compile(r"(?:\[([0-9a-fA-F.]*:[0-9a-fA-F:.]*)\]|([^:\[\]]+))(?::([0-9]{1,5}))?")
_MAPPED = bytes(10) + b"\xff\xff"


def canonical(host: str) -> str:
    """A lower-case name without its final dot, or an address as usually written. Raises ValueError."""
    if not host.isascii():
        raise ValueError(host)
    host = host.lower().removesuffix(".")
    try:
        if ":" in host:
            packed = _socket.inet_pton(_socket.AF_INET6, host)
            mapped = packed.startswith(_MAPPED)
            return _socket.inet_ntoa(packed[12:]) if mapped else _socket.inet_ntop(_socket.AF_INET6, packed)
        if not _NAME.fullmatch(host):
            raise ValueError(host)
        # Resolvers read 0x7f.1, 0177.0.0.1 and 2130706433 as addresses.
        return _socket.inet_ntoa(_socket.inet_aton(host)) if is_address(host) else host
    except OSError:
        raise ValueError(host) from None


def is_address(host: str) -> bool:
    return ":" in host or _NUMBER.fullmatch(host.rpartition(".")[2]) is not None


def place(text: str, default_port: int | None = None) -> Destination:
    """HOST[:PORT], as a request writes it. Raises ValueError."""
    match = _PLACE.fullmatch(text)
    if not match or (match[3] and not 0 < int(match[3]) < 65536):
        raise ValueError(text)
    return Destination(canonical(match[1] or match[2]), int(match[3]) if match[3] else default_port)


def typed_place(text: str) -> Destination:
    """The same as people write it: also with an international name, or a bare IPv6 address."""
    text = text.strip()
    if text.count(":") > 1 and not text.startswith("["):
        text = f"[{text}]"
    if not text.isascii():
        import idna

        host, colon, port = text.partition(":")
        text = idna.encode(host, uts46=True).decode() + colon + port
    return place(text)


def rule(text: str) -> Destination:
    """A place, or `*.SUFFIX[:PORT]` for every name below the suffix."""
    if not text.strip().startswith("*."):
        return typed_place(text)
    suffix, port = typed_place(text.strip()[2:])
    if is_address(suffix):
        raise ValueError(text)
    return Destination(f"*.{suffix}", port)


def covers(rule: Destination, target: Destination) -> bool:
    matches = target.host.endswith(rule.host[1:]) if rule.host.startswith("*.") else target.host == rule.host
    return matches and rule.port in (None, target.port)
