"""The user's host aliases and known hosts, for the ssh inside. Nothing that runs a program or names a secret."""

import glob
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from fumehood import inside
from fumehood.bridges.ssh_keys import lines_with_keys, public_key, read_text
from fumehood.context import Context

_PASSED = ("host", "hostname", "user", "port", "hostkeyalias", "proxyjump")
_KNOWN_HOSTS = ("~/.ssh/known_hosts", "~/.ssh/known_hosts2", "/etc/ssh/ssh_known_hosts")
_PLAIN_WORD = re.compile(r"[\w@%*?!.:,/\[\]+-]+")
_DEEPEST = 4


def _expanded(path: str, context: Context) -> str:
    return re.sub(r"^(~|%d)(?=/)", lambda _: str(context.dirs.home), path)


def _directives(path: str, context: Context, hosts: list[str], depth: int = 0) -> Iterator[tuple[str, list[str]]]:
    """With includes in place, and without `Match` blocks, whose conditions only the host can judge."""
    skipping = False
    for line in read_text(path, context).splitlines():
        words = []
        with suppress(ValueError):
            words = shlex.split(re.sub(r"^\s*(\w+)\s*=", r"\1 ", line), comments=True)
        keyword, values = (words[0].lower(), words[1:]) if words else ("", [])
        if keyword in ("host", "match"):
            skipping = keyword == "match" or not all(map(_PLAIN_WORD.fullmatch, values))
            hosts = values
        if skipping or not values:
            continue
        if keyword != "include":
            yield keyword, values
        elif depth < _DEEPEST:
            for pattern in values:
                for name in sorted(glob.glob(os.path.join(context.dirs.home, ".ssh", _expanded(pattern, context)))):
                    yield from _directives(name, context, hosts, depth + 1)
                    yield "host", hosts


class SshConfig:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._directives = list(_directives("~/.ssh/config", context, ["*"]))

    def agent(self) -> str:
        """The socket: an `IdentityAgent` for all hosts, as password managers set, or else the usual one."""
        for_all = True
        for keyword, values in self._directives:
            if keyword == "host":
                for_all = values == ["*"]
            elif keyword == "identityagent" and for_all and os.path.isabs(path := _expanded(values[0], self._context)):
                return path
        return self._context.env.get("SSH_AUTH_SOCK", "")

    def brief(self) -> dict[str, bytes]:
        lines, known = [f"GlobalKnownHostsFile {inside.BRIEF}/ssh/known_hosts"], list(_KNOWN_HOSTS)
        files: dict[str, str] = {}
        for keyword, values in self._directives:
            if keyword in _PASSED and all(map(_PLAIN_WORD.fullmatch, values)):
                lines.append(" ".join([keyword, *values]))
            elif keyword == "userknownhostsfile":
                known += [_expanded(value, self._context) for value in values]
            elif keyword == "identityfile" and (key := public_key(_expanded(values[0], self._context), self._context)):
                # ssh offers the agent's matching key first, which is how an alias picks an account.
                name = f"ssh/keys/{len(files)}.pub"
                files[name] = f"{key}\n"
                lines.append(f"identityfile {inside.BRIEF}/{name}")
        texts = (read_text(path, self._context) for path in dict.fromkeys(known))
        files |= {"ssh/bridges.conf": "\n".join(lines) + "\n", "ssh/known_hosts": "".join(map(lines_with_keys, texts))}
        return {name: text.encode() for name, text in files.items()}
