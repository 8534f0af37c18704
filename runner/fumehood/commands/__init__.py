"""The commands. Each is imported only when called for, since a cold launch must not pay for the others."""

from typing import NamedTuple


class Command(NamedTuple):
    home: str  # MODULE:FUNCTION, within this package's parent.
    summary: str


LAUNCHES = ("run", "shell", "exec")
COMMANDS = {
    "run": Command("commands.launch:launch", "Run Claude Code (the default)"),
    "shell": Command("commands.launch:launch", "Open a shell in the sandbox; `--root` for root's"),
    "exec": Command("commands.launch:launch", "Run a command in the sandbox: `exec -- CMD...`"),
    "status": Command("commands.sandboxes:status", "Show this project's sandboxes"),
    "list": Command("commands.sandboxes:list_all", "Show every running sandbox"),
    "config": Command("commands.config:config", "Show each setting and where it came from; `--init` writes a file"),
    "doctor": Command("commands.doctor:doctor", "Check this machine, and print the fixes"),
    "verify": Command("commands.verify:verify", "Test the confinement on this machine"),
    "net": Command("egress.commands:net", "Show where the sandbox connected, and what was blocked"),
    "review": Command("guard.commands:review", "Show what the guard set aside, and accept or discard it"),
    "allow": Command("egress.commands:allow", "Let the running sandbox reach another host"),
    "forward": Command("bridges.commands:forward", "Give the running sandbox a port of the host's"),
    "publish": Command("bridges.commands:publish", "Give the host a port of the running sandbox's"),
    "copy": Command("guard.commands:copy", "List, diff, apply or drop the copies made by --copy"),
    "build": Command("image.commands:build", "Build the image"),
    "update": Command("image.commands:update", "Move Claude Code to the newest or a given version"),
    "pkg": Command("image.commands:pkg", "Add, remove or list your own packages in the image"),
    "trust": Command("commands.config:trust", "Accept this project's .fumehood.toml as it is now"),
    "history": Command("commands.history:history", "Copy the sandbox's conversations to the host: `history export`"),
    "warm": Command("commands.warm:warm", "Start the sandbox ahead of time; `--hook SHELL` does so on `cd`"),
    "stop": Command("commands.sandboxes:stop", "Stop this project's sandboxes, or `--all`"),
    "clean": Command("commands.clean:clean", "Delete what fumehood stored"),
    "completion": Command("commands.about:completion", "Print completion for bash, zsh or fish"),
}
