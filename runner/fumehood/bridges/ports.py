"""Forwarded and published ports. ssh carries them, so no byte passes through the keeper."""

import threading
from contextlib import suppress
from typing import Any

from fumehood.bridges import loopback
from fumehood.bridges.plan import check_ports, describe_forward, describe_publish
from fumehood.bridges.settings import Ports
from fumehood.errors import SandboxError, UsageError
from fumehood.keeper.service import Running, Service

_DESCRIBE = {"forward": describe_forward, "publish": describe_publish}


class PortBridges(Service):
    """What the user changes live lasts until the last session ends, so a later launch has only what it asks for."""

    name = "ports"

    def __init__(self, running: Running, forward: tuple[Ports, ...], publish: tuple[Ports, ...]) -> None:
        self._link = running.link
        self._shares_loopback = running.plan.network == "host"
        self._needed = {Ports(place.port, place.port) for place in running.plan.forwarded if place.port}
        self._planned = [("forward", ports) for ports in forward] + [("publish", ports) for ports in publish]
        self._active: dict[tuple[str, Ports], list[str]] = {}  # With ssh's specifications.
        self._is_open = False
        self._changing = threading.RLock()

    def open(self) -> None:
        with self._changing:
            self._add_all(self._planned)
            self._is_open = True

    def close(self) -> None:
        with self._changing:
            self._is_open = False
            for bridge in list(self._active):
                self._remove(bridge)

    def describe(self) -> str:
        active = list(self._active)
        return "ports: " + "; ".join(_DESCRIBE[kind](ports) for kind, ports in active) if active else ""

    def answer(self, *question: Any) -> Any:
        """To (kind, action, pairs): the pairs of that kind afterwards, or None if no session is running."""
        kind, action, pairs = question
        bridges = [(kind, Ports(*pair)) for pair in pairs]
        with self._changing:
            if not self._is_open:
                return None
            if action == "add":
                self._add_all(bridges)
            elif action == "remove":
                for bridge in bridges:
                    self._remove(bridge)
            return [tuple(ports) for its_kind, ports in self._active if its_kind == kind]

    def _add_all(self, bridges: list[tuple[str, Ports]]) -> None:
        """All of them, or none."""
        new = [bridge for bridge in dict.fromkeys(bridges) if bridge not in self._active]
        check_ports(*(tuple(ports for kind, ports in (*self._active, *new) if kind == one) for one in _DESCRIBE))
        try:
            for kind, ports in new:
                made = self._active[kind, ports] = []
                if not (self._shares_loopback and ports.inside == ports.host):
                    (self._forward if kind == "forward" else self._publish)(ports, made)
        except BaseException:
            for bridge in new:
                self._remove(bridge)
            raise

    def _remove(self, bridge: tuple[str, Ports]) -> None:
        for specification in self._active.pop(bridge, []):
            self._link.forward(specification, cancel=True)

    def _request(self, specification: str, made: list[str]) -> None:
        self._link.forward(specification)
        made.append(specification)

    def _forward(self, ports: Ports, made: list[str]) -> None:
        if ports in self._needed:
            return
        try:
            self._request(f"-R127.0.0.1:{ports.inside}:localhost:{ports.host}", made)
        except SandboxError:
            hint = f"stop what listens there, or choose another: `forward PORT:{ports.host}`"
            raise UsageError(f"port {ports.inside} inside the sandbox is in use", hint) from None
        with suppress(SandboxError):  # Some engines give a container no IPv6 at all.
            self._request(f"-R[::1]:{ports.inside}:localhost:{ports.host}", made)

    def _publish(self, ports: Ports, made: list[str]) -> None:
        try:
            trial = loopback.listeners(ports.host)
        except UsageError as error:
            raise UsageError(error.problem, f"free it, or choose another: `publish HOSTPORT:{ports.inside}`") from None
        for listener in trial:
            with listener:
                address = listener.getsockname()[0]
            self._request(f"-L[{address}]:{ports.host}:localhost:{ports.inside}", made)
