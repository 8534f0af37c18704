"""How a feature joins a plan. Each feature's `amend(plan, context)` adds one part, or none if it has nothing to do."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from fumehood.context import Context
    from fumehood.keeper.service import Running, Service
    from fumehood.plan import Plan


class Part(Protocol):
    """Frozen, with a stable repr and no secret in it: launches share a sandbox only if their parts are equal."""

    def reach(self) -> list[tuple[str, str]]:
        """What it gives the sandbox, for the summary that the user accepts."""

    def note(self) -> str:
        """What the agent should know of it."""

    def prepare(self, context: "Context", plan: "Plan") -> Callable[[], None] | None:
        """Runs in the launcher, just before the engine starts. What it returns runs just after, before the keeper."""

    def services(self, running: "Running") -> "list[Service]":
        """Runs in the keeper, while the container boots. Import the services here, so that launchers never do."""
