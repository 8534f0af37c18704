"""Runs a command, and is the one place where an error becomes a message and an exit status."""

import importlib
import signal
import sys
from contextlib import suppress
from typing import Any

from fumehood import messages
from fumehood.commands import COMMANDS
from fumehood.context import Context
from fumehood.errors import OUR_EXIT_STATUS, FumehoodError
from fumehood.guard.recovery import finish_interrupted


def render(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return 128 + signal.SIGINT
    if isinstance(error, BrokenPipeError):
        return 128 + signal.SIGPIPE
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        error = FumehoodError(f"{place}{error.strerror or error}", "run `fumehood doctor`")
    assert isinstance(error, FumehoodError)
    with suppress(OSError):
        messages.report(error)
    return OUR_EXIT_STATUS


def _load(home: str) -> Any:
    module, _, function = home.partition(":")
    return getattr(importlib.import_module(f"fumehood.{module}"), function)


def afterwards(home: str, argument: object) -> None:
    """What a service has to say or ask once the terminal is the user's again. The command's exit status stands."""
    try:
        _load(home)(Context.here(*sys.argv[1:]), argument)
    except (FumehoodError, OSError, KeyboardInterrupt) as error:
        render(error)


def main(argv: list[str]) -> int:
    try:
        context = Context.here(*argv)
        name = context.words.command
        command = _load(COMMANDS[name].home if name in COMMANDS else f"commands.about:{name}")  # --help, --version
        finish_interrupted(context)
        try:
            status: int = command(context, list(context.words.rest))
        except SystemExit as done:  # argparse, after --help.
            status = int(done.code or 0)
        if sys.stdout:
            sys.stdout.flush()
    except (FumehoodError, OSError, KeyboardInterrupt) as error:
        return render(error)
    return status
