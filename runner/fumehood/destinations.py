"""Resolves the machines that a plan opens in the firewall."""

import ipaddress
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fumehood import engine
from fumehood.errors import UsageError
from fumehood.plan import Plan
from fumehood.settings.values import Destination


class Openings(NamedTuple):
    rules: list[str]  # For the firewall.
    options: list[str]  # For the engine, so that names which only the host can resolve work inside.


def _addresses(host: str) -> Iterator[ipaddress.IPv4Address | ipaddress.IPv6Address]:
    with suppress(OSError, UnicodeError):
        found = {str(entry[4][0]).partition("%")[0] for entry in socket.getaddrinfo(host, None)}
        yield from map(ipaddress.ip_address, sorted(found))


def _main_address() -> str:
    from fumehood.networks import own_interfaces

    return next((str(interface.ip) for interface in own_interfaces() if interface.version == 4), "")


def openings(allowed: Sequence[Destination], needed: Sequence[Destination]) -> Openings:
    rules, options = [], []
    for place in (*allowed, *needed):
        addresses = list(_addresses(place.host))
        if place in allowed and not addresses:
            hint = f"check it, or give the machine's address; if it was saved, run `fumehood allow --forget {place}`"
            raise UsageError(f"--allow {place}: the name does not resolve", hint)
        if place in allowed and all(address.is_loopback or address.is_unspecified for address in addresses):
            problem = f"--allow {place}: inside the sandbox, that is the sandbox itself"
            raise UsageError(problem, "give the host's address on the LAN")
        for address in addresses:
            rules.append(f"allow={address}" + (f",{place.port}" if place.port else ""))
            if not address.is_global and place.host != str(address) and ":" not in place.host:
                options.append(f"--add-host={place.host}:{address}")
    return Openings(rules, list(dict.fromkeys(options)))


def resolve(plan: Plan) -> Openings:
    if plan.network == "allowlist":  # The proxy resolves its names, at each connection.
        return Openings([], [])
    rules, options = openings(plan.allowed, plan.needed)
    if plan.network == "lan":
        options += engine.host_alias_options(plan.engine, _main_address())
    return Openings(rules, options)
