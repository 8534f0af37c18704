"""Carries out the agent's `sudo apt-get install NAME...`. Real sudo on apt would be a root shell."""

import json
import re
import socket
import subprocess
import threading
from typing import Any

from fumehood import request, variables
from fumehood.context import Context
from fumehood.errors import FumehoodError, UsageError
from fumehood.keeper.door import Door
from fumehood.keeper.lines import Lines
from fumehood.keeper.service import Joining, Running

_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]")
_IGNORED = {"-y", "--yes", "--assume-yes", "-q", "-qq", "-qy", "-yq", "-yqq", "--quiet", "--no-install-recommends"}
_PREFIXES = {"-E", "-n", "env", "DEBIAN_FRONTEND=noninteractive"}
_MOST_NAMES = 100
_INSTALL = """
set -e
[ -e /root/.lists-fetched ] || { apt-get -q update --error-on=any && touch /root/.lists-fetched; }
[ $# = 0 ] || exec apt-get -q install --yes --no-install-recommends --no-remove -o APT::Cmd::Pattern-Only=true -- "$@"
"""


def package_names(words: object) -> list[str]:
    """The names in an allowed command; none for `update`."""
    given = [str(word) for word in words] if isinstance(words, list) else []
    while given and given[0] in _PREFIXES:
        given.pop(0)
    match [word for word in given if word not in _IGNORED]:
        case ["apt-get" | "apt", "update"]:
            return []
        case ["apt-get" | "apt", "install", *names] if 0 < len(names) <= _MOST_NAMES and all(
            map(_NAME.fullmatch, names)
        ):
            return names
    raise UsageError(
        f"only `apt-get install NAME...` is allowed here, with up to {_MOST_NAMES} of Debian's package names"
    )


class Packages(Door):
    name = "packages"
    most_at_once = 8

    def __init__(self, running: Running) -> None:
        super().__init__(running)
        self._one_at_a_time = threading.Lock()
        self._installed: list[str] = []
        self._offered = 0
        self._session_env: dict[str, str] = {}

    def join(self, session: Joining) -> None:
        self._session_env = session.env  # Not a copy: a later service may point it at the keeper's proxy.

    def describe(self) -> str:
        return f"Debian packages; installed so far: {', '.join(self._installed) or 'none'}"

    def parting_messages(self, context: Context) -> list[tuple[Any, ...]]:
        new, self._offered = self._installed[self._offered :], len(self._installed)
        return [("afterwards", "commands.launch:offer_packages", new)] if new else []

    def attend(self, connection: socket.socket) -> None:
        """Each line of the answer is JSON: output, and last the exit status."""
        with Lines(connection) as sudo:
            try:
                status = self._install(package_names(json.loads(sudo.read(seconds=10) or "null")), sudo)
            except (FumehoodError, ValueError, RecursionError) as error:
                sudo.write(json.dumps(f"sudo: {error}\n"))
                status = 1
            sudo.write(json.dumps(status))

    def _install(self, names: list[str], sudo: Lines) -> int:
        plan, link = self.running.plan, self.running.link
        env = {name: value for name, value in self._session_env.items() if name.lower().endswith("_proxy")}
        env = variables.passed_by_default(env) | {"DEBIAN_FRONTEND": "noninteractive"}
        script = request.script(plan, ["sh", "-c", _INSTALL, "sh", *names], env, as_root=True)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with self._one_at_a_time, link.command(script, as_root=True, **streams) as apt:
            assert apt.stdout
            for line in apt.stdout:
                sudo.write(json.dumps(line.decode(errors="replace")))
            if apt.wait() == 0:
                self._installed += [name for name in names if name not in self._installed]
            return apt.returncode
