"""Puts a service on the host's loopback at the same address inside."""

from fumehood.keeper.link import Link
from fumehood.keeper.service import Service
from fumehood.settings.values import Destination


class Forward(Service):
    def __init__(self, link: Link, place: Destination) -> None:
        self._link = link
        self._place = place
        self._specification = f"-R{place.port}:{place}"

    def open(self) -> None:
        self._link.forward(self._specification)

    def close(self) -> None:
        self._link.forward(self._specification, cancel=True)

    def describe(self) -> str:
        return f"the host's {self._place}"
