"""Splits a command line into the command, our options, and the words that belong to someone else."""

from collections.abc import Sequence
from typing import NamedTuple

from fumehood.commands import COMMANDS, LAUNCHES
from fumehood.errors import UsageError
from fumehood.settings.all import Settings

_BY_FLAG = {setting.flag: setting for setting in Settings.declared().values()}


class Words(NamedTuple):
    command: str
    options: tuple[tuple[str, str], ...]  # Key and text, in order.
    rest: tuple[str, ...]


def split(argv: Sequence[str]) -> Words:
    command = argv[0] if argv and argv[0] in COMMANDS else ""
    words = _split(command or "run", argv[1:] if command else argv)
    if command == "stop" and words.rest and not words.rest[0].startswith("-"):
        return _split("run", argv)  # Claude Code's `stop ID`.
    return words


def _split(command: str, argv: Sequence[str]) -> Words:
    options: list[tuple[str, str]] = []
    rest: list[str] = []
    remaining = iter(argv)
    for word in remaining:
        flag, equals, value = word.partition("=")
        setting = _BY_FLAG.get(flag)
        if word == "--":
            # After Claude Code's first argument, `--` is its own way to end options.
            rest += [word, *remaining] if rest or command not in LAUNCHES else remaining
        elif word in ("--help", "--version") and command in LAUNCHES and not rest:
            return Words(word.lstrip("-"), (), ())
        elif setting is None:
            rest += [word, *remaining] if command == "exec" else [word]
        elif command == "run" and rest and (setting.widens or (equals and not setting.metavar)):
            raise UsageError(
                f"{flag} comes after Claude Code's first argument, where it could be part of a prompt",
                f"put {flag} first; or, if it is meant for Claude Code, start with `fumehood --`",
            )
        elif equals or not setting.metavar:
            options.append((setting.key, value if equals else "true"))
        elif (following := next(remaining, None)) is not None:
            options.append((setting.key, following))
        else:
            raise UsageError(f"{flag} needs a value", f"write {flag} {setting.metavar}")
    return Words(command, tuple(options), tuple(rest))
