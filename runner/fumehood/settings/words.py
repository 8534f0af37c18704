"""Splits a command line into the command, our options, and the words that belong to someone else."""

from collections.abc import Sequence
from typing import NamedTuple

from fumehood.errors import UsageError
from fumehood.settings.all import Settings

LAUNCHES = ("run", "shell", "exec")
COMMANDS = {
    "run": "Run Claude Code (the default)",
    "shell": "Open a shell in the sandbox; `--root` for root's",
    "exec": "Run a command in the sandbox: `exec -- CMD...`",
    "status": "Show this project's sandboxes",
    "list": "Show every running sandbox",
    "config": "Show each setting and where it came from; `--init` writes a file",
    "doctor": "Check this machine, and print the fixes",
    "verify": "Test the confinement on this machine",
    "net": "Show where the sandbox connected, and what was blocked",
    "review": "Show what the guard set aside, and accept or discard it",
    "allow": "Let the running sandbox reach another host",
    "forward": "Give the running sandbox a port of the host's",
    "publish": "Give the host a port of the running sandbox's",
    "copy": "List, diff, apply or drop the copies made by --copy",
    "build": "Build the image",
    "update": "Move Claude Code to the newest or a given version",
    "pkg": "Add, remove or list your own packages in the image",
    "trust": "Accept this project's .fumehood.toml as it is now",
    "history": "Copy the sandbox's conversations to the host: `history export`",
    "warm": "Start the sandbox ahead of time; `--hook SHELL` does so on `cd`",
    "stop": "Stop this project's sandboxes, or `--all`",
    "clean": "Delete what fumehood stored",
    "completion": "Print completion for bash, zsh or fish",
}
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
