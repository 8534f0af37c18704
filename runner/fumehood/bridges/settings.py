"""The grants that open a bridge to the host."""

import re
from typing import NamedTuple

from fumehood.settings.declare import Declarations, Origin, several, single, switch, turned_off, turned_on

FIRST_UNPRIVILEGED_PORT = 1024


class Ports(NamedTuple):
    """The two ends of a forwarded or published port."""

    inside: int
    host: int


def _numbers(text: str, form: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})(?::([0-9]{1,5}))?", text.strip())
    if not match or not all(0 < int(number) < 65536 for number in match.groups(match[1])):
        raise ValueError(f"expected {form}, with numbers from 1 to 65535; both ends are always on localhost")
    return int(match[1]), int(match[2] or match[1])


def forwarded(text: str, origin: Origin | None = None) -> Ports:
    ports = Ports(*_numbers(text, "PORT or PORT:HOSTPORT"))
    if ports.inside < FIRST_UNPRIVILEGED_PORT:
        raise ValueError(f"ports inside start at {FIRST_UNPRIVILEGED_PORT}; try {8000 + ports.inside}:{ports.host}")
    return ports


def published(text: str, origin: Origin | None = None) -> Ports:
    host, inside = _numbers(text, "PORT or HOSTPORT:PORT")
    return Ports(inside, host)


def _pair(first: int, second: int) -> str:
    return str(first) if first == second else f"{first}:{second}"


def _ssh_key(text: str, origin: Origin) -> str:
    if re.fullmatch(r"SHA256:[A-Za-z0-9+/]{43}", text):
        return text
    if not text or text.startswith(("SHA256:", "MD5:")):
        raise ValueError("expected a public key's file, or a whole SHA256 fingerprint from `ssh-add -l`")
    return str(origin.path(text))


def _one_line(text: str, origin: Origin) -> str:
    if not text.isprintable() or len(text) > 4096:
        raise ValueError("expected one line of text")
    return text


class BridgeSettings(Declarations):
    forward = several(
        forwarded,
        "PORT[:HOSTPORT]",
        "Put a service on the host's localhost at localhost inside",
        commas=True,
        show=lambda ports: _pair(ports.inside, ports.host),
    )
    publish = several(
        published,
        "[HOSTPORT:]PORT",
        "Put a server inside on the host's localhost",
        commas=True,
        show=lambda ports: _pair(ports.host, ports.inside),
    )
    ssh = switch("Let the sandbox log in and sign with the keys in your SSH agent", tightens=turned_off)
    ssh_key = several(_ssh_key, "KEY", "Narrow --ssh to this key: a public key's file, or a SHA256 fingerprint")
    gpg = switch("Sign the sandbox's commits and tags on the host, with git's GPG key", tightens=turned_off)
    signing_key = single(_one_line, "", "KEY", "Sign with this key, in place of git's `user.signingKey`")
    clipboard = switch("Let the sandbox read an image, never text, from your clipboard", tightens=turned_off)
    no_ide = switch("Do not connect to the IDE that fumehood was started from", widens=False, tightens=turned_on)
    ide_tool = several(_one_line, "NAME", "Pass this tool of the IDE's unchecked; it acts on the host", commas=True)
    no_host_browser = switch("Never open the host's browser, even to log in", widens=False, tightens=turned_on)
    containers = switch("Let the agent build and run containers, with a rootless engine inside", tightens=turned_off)
    host_engine = switch("Hand over the host's podman or docker; THIS ENDS THE ISOLATION", tightens=turned_off)
