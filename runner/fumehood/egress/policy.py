"""Which names and addresses the proxy connects to."""

import ipaddress
import time
from collections.abc import Callable, Iterable
from functools import lru_cache

from fumehood import networks
from fumehood.egress import names, presets
from fumehood.egress.refusal import RefusedError
from fumehood.settings.values import Destination

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

# The firewall's own ranges, so that the proxy is no way round it.
_PRIVATE = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3"),
        *("::/96", "::ffff:0:0/96", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8", "2002::/16", "64:ff9b:1::/48"),
    )
]
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@lru_cache(1)
def _local_networks(second: int) -> list[Network]:
    return [ipaddress.ip_network(network) for network in networks.local_networks()]


def is_private(text: str) -> bool:
    """Also true of the host's own networks, which may have public addresses."""
    address = ipaddress.ip_address(text)
    if address in _NAT64:
        address = ipaddress.IPv4Address(address.packed[12:])
    return any(address in network for network in (*_PRIVATE, *_local_networks(int(time.time()))))


def _is_the_hosts_loopback(text: str) -> bool:
    address = ipaddress.ip_address(text)
    return address.is_loopback or address.is_unspecified


class Policy:
    """Its sets are replaced, never changed, since every connection's thread reads them."""

    def __init__(self, network: str, rules: Iterable[Destination]) -> None:
        self.network = network
        self.users: frozenset[Destination] = frozenset(presets.expanded(rules))
        self.implied: frozenset[Destination] = frozenset()  # Claude Code's hosts, mirrors and the secrets' hosts.
        self.gateways: frozenset[Destination] = frozenset()  # The user's own, wherever they are.
        self.is_registry: Callable[[Destination], bool] = lambda target: False

    @property
    def by_name(self) -> bool:
        return self.network == "allowlist"

    def allow(self, rules: Iterable[Destination]) -> None:
        self.users |= set(presets.expanded(rules))

    def _user_allowed(self, target: Destination) -> bool:
        return any(names.covers(rule, target) for rule in self.users)

    def check_name(self, target: Destination) -> None:
        """This comes before any look-up: a query alone would carry data out."""
        if not self.by_name or target in self.implied or target in self.gateways or self._user_allowed(target):
            return
        if not self.is_registry(target):
            wanted = target.host if target.port in (80, 443) else target
            raise RefusedError(403, f"{target} is not on this sandbox's allowlist", f"run `fumehood allow {wanted}`")

    def _permits(self, target: Destination, address: str) -> bool:
        if self.network == "host" or target in self.gateways:
            return True
        if _is_the_hosts_loopback(address):
            return False
        return (
            self.network == "lan"
            or not is_private(address)
            or self._user_allowed(Destination(address, target.port))
            # To the firewall, allowing a name is allowing that machine.
            or (not self.by_name and self._user_allowed(target))
        )

    def usable(self, target: Destination, addresses: list[str]) -> list[str]:
        """Those of a name's addresses that may be dialled."""
        if usable := [address for address in addresses if self._permits(target, address)]:
            return usable
        if _is_the_hosts_loopback(addresses[0]):
            raise RefusedError(403, f"{target} is the host's own loopback", f"run `fumehood forward {target.port}`")
        place = Destination(addresses[0], target.port)
        raise RefusedError(403, f"{target} is at a private or host address", f"run `fumehood allow {place}`")
