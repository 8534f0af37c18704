"""The host's own addresses, on-link networks and resolvers, and word of when they change."""

import ipaddress
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

Interface = ipaddress.IPv4Interface | ipaddress.IPv6Interface
_ADDRESS_AND_ROUTE_CHANGES = 0x10 | 0x40 | 0x100 | 0x400  # RTMGRP_IPV4_IFADDR, _ROUTE, and the same for IPv6
_RTF_GATEWAY, _RTF_REJECT = 0x2, 0x200


def own_interfaces() -> Iterator[Interface]:
    for entries in psutil.net_if_addrs().values():
        for entry in entries:
            if entry.family in (socket.AF_INET, socket.AF_INET6):
                address = ipaddress.ip_address(entry.address.partition("%")[0])
                prefix = (
                    int(ipaddress.ip_address(entry.netmask)).bit_count() if entry.netmask else address.max_prefixlen
                )
                if not (address.is_loopback or address.is_link_local):
                    yield ipaddress.ip_interface((address, prefix))


def _table(name: str) -> list[list[str]]:
    with suppress(OSError):  # Only Linux has these.
        return [line.split() for line in Path("/proc/net", name).read_text().splitlines()]
    return []


def _on_link_routes() -> Iterator[Interface]:
    """An address need not say what is on its link: DHCPv6 hands out /128s, and some clouds /32s."""

    def packed(number: str) -> bytes:
        return int(number, 16).to_bytes(4, sys.byteorder)

    routes = [(row[0], packed(row[1]), int(row[7], 16).bit_count(), row[3]) for row in _table("route")[1:]]
    routes += [(row[9], bytes.fromhex(row[0]), int(row[1], 16), row[8]) for row in _table("ipv6_route")]
    # A tunnel has the whole internet "on link".
    shared = {name for name, stats in psutil.net_if_stats().items() if "broadcast" in stats.flags}
    for device, network, prefix, flags in routes:
        if device in shared and prefix >= 8 and not int(flags, 16) & (_RTF_GATEWAY | _RTF_REJECT):
            yield ipaddress.ip_interface((network, prefix))


def local_networks() -> list[str]:
    networks = {interface.network for interface in (*own_interfaces(), *_on_link_routes())}
    networks = {network for network in networks if not (network.is_link_local or network.is_multicast)}
    four = ipaddress.collapse_addresses(net for net in networks if isinstance(net, ipaddress.IPv4Network))
    six = ipaddress.collapse_addresses(net for net in networks if isinstance(net, ipaddress.IPv6Network))
    return [str(network) for network in (*four, *six)]


def resolvers() -> list[str]:
    """Those that a container can use, chosen as the engines do."""
    for path in ("/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"):
        with suppress(OSError, ValueError):
            lines = [line.split() for line in Path(path).read_text().splitlines()]
            listed = [
                words[1] for words in lines if len(words) > 1 and words[0] == "nameserver" and "%" not in words[1]
            ]
            if usable := [address for address in listed if not ipaddress.ip_address(address).is_loopback]:
                return usable
    return []


def change_notices() -> socket.socket:
    """A socket that the kernel writes to whenever an address or a route changes."""
    if sys.platform != "linux":
        return socket.socket(socket.AF_ROUTE, socket.SOCK_RAW)
    notices = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
    notices.bind((0, _ADDRESS_AND_ROUTE_CHANGES))
    return notices
