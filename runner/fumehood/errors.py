"""The failures that users are told about. Only the command line renders them."""

OUR_EXIT_STATUS = 125


class FumehoodError(Exception):
    """A problem, and what to do about it."""

    def __init__(self, problem: str, hint: str = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.hint = hint


class UsageError(FumehoodError):
    """An argument, variable or settings file is wrong."""


class EngineError(FumehoodError):
    """Podman or docker is missing, or failed."""


class BuildError(FumehoodError):
    """The image could not be made."""


class SandboxError(FumehoodError):
    """The sandbox did not start, or ended early."""


class NotStartedError(SandboxError):
    """The container or its link never came up, so nothing has run."""
