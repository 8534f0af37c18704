"""What the keeper's services have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fumehood.context import Context
from fumehood.engine import Engine
from fumehood.errors import FumehoodError
from fumehood.keeper.link import Link
from fumehood.plan import Plan


class Running(NamedTuple):
    """The sandbox that a service works for."""

    plan: Plan
    name: str
    context: Context  # Of the launch that started it.
    engine: Engine
    link: Link
    stop: Callable[[FumehoodError], None]  # For a protection that can no longer be kept up.


class Joining(NamedTuple):
    """A session that is about to start. A service may change the last three."""

    context: Context
    env: dict[str, str]
    brief: dict[str, bytes]  # Files for `inside.BRIEF`, by name.
    notices: list[str]

    def override_git(self, key: str, value: str) -> None:
        """Through variables, which come before the repository's own config."""
        given = self.env.get("GIT_CONFIG_COUNT", "")
        index = int(given) if given.isdecimal() else 0
        self.env[f"GIT_CONFIG_KEY_{index}"], self.env[f"GIT_CONFIG_VALUE_{index}"] = key, value
        self.env["GIT_CONFIG_COUNT"] = str(index + 1)


class Service:
    """A grant or a protection. It is made before the link is up. Raising a FumehoodError stops the launch."""

    # Commands reach it by this name, through `lifecycle.ask_service`.
    name = ""

    def open(self) -> None:
        """Before the first session."""

    def close(self) -> None:
        """After the last session, once nothing is left running; and when the sandbox has gone."""

    def describe(self) -> str:
        """One line for `fumehood status`, or none."""
        return ""

    def join(self, session: Joining) -> None:
        """Before each session. Every launch waits for this."""

    def parting_messages(self, context: Context) -> list[tuple[Any, ...]]:
        """For a launcher whose command has just ended. It waits for this too."""
        return []

    def answer(self, *question: Any) -> Any:
        """For a command of the user's. Both are plain data."""
        raise NotImplementedError
