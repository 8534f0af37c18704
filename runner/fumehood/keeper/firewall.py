"""Tells the sandbox's firewall which networks are the host's, at the start and whenever the host moves."""

import select
import threading
from contextlib import suppress
from typing import Any

from fumehood import container, engine, networks
from fumehood.errors import SandboxError
from fumehood.keeper.service import Running, Service

# A resolver often changes a little after the address does, and no notice comes for that.
_SECOND_LOOKS = (1.0, 5.0)


class Firewall(Service):
    name = "firewall"

    def __init__(self, running: Running, opening_rules: list[str]) -> None:
        self._running = running
        self._opening_rules = opening_rules
        self._changing = threading.Lock()
        self._notices = networks.change_notices()  # Before the first look, so that no change is missed.
        self._resolvers = networks.resolvers()
        self.rules = self._rules()

    def _rules(self) -> list[str]:
        plan = self._running.plan
        denied = [f"deny={network}" for network in networks.local_networks()] if plan.network == "internet" else []
        return [plan.network, *self._opening_rules, *denied]

    def answer(self, *rules: Any) -> bool:
        """Open more, for `fumehood allow`."""
        with self._changing:
            self._opening_rules = list(dict.fromkeys([*self._opening_rules, *rules]))
            self._update()
        return True

    def follow(self) -> None:
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        looks: list[float] = []
        try:
            while True:
                if select.select([self._notices], [], [], looks.pop(0) if looks else None)[0]:
                    looks = list(_SECOND_LOOKS)
                    with suppress(OSError):
                        while self._notices.recv(1 << 16) and select.select([self._notices], [], [], 0)[0]:
                            pass
                with self._changing:
                    self._update()
        except Exception as error:
            problem = f"the firewall could not follow the host to its new network, so the sandbox was stopped: {error}"
            self._running.stop(SandboxError(problem, "start it again"))

    def _update(self) -> None:
        plan, name = self._running.plan, self._running.name
        rules, resolvers = self._rules(), networks.resolvers()
        moved = bool(resolvers) and resolvers != self._resolvers and engine.copies_resolvers(plan.engine)
        if rules != self.rules or moved:
            dns = [f"dns={address}" for address in resolvers] if moved else []
            self._running.engine.run(*container.firewall_arguments(plan, name, rules + dns), timeout=60)
            self.rules, self._resolvers = rules, resolvers
