"""The settings that decide where a sandbox can connect, and which secrets stay on the host."""

import re
from typing import NamedTuple

from fumehood.egress import names, presets
from fumehood.settings.declare import Declarations, Origin, one_of, several, single, switch, turned_off
from fumehood.settings.values import Destination

# Narrowest first.
NETWORKS = ("allowlist", "internet", "lan", "host")
RULE_FORMS = "HOST, HOST:PORT, *.SUFFIX or github, such as example.com, 192.168.1.5:5432 or [fd00::5]:443"
_VARIABLE = r"[A-Za-z_][A-Za-z0-9_]*"


class Secret(NamedTuple):
    name: str
    hosts: tuple[Destination, ...]

    def __str__(self) -> str:
        return f"{self.name}={','.join(map(str, self.hosts))}"


class SecretCommand(NamedTuple):
    name: str
    command: str

    def __str__(self) -> str:
        return f"{self.name}={self.command}"


def _rule(text: str, origin: Origin) -> Destination:
    try:
        return names.rule(text)
    except ValueError:
        raise ValueError(f"expected {RULE_FORMS}") from None


def _secret(text: str, origin: Origin) -> Secret:
    if text in presets.GITHUB_TOKENS:
        return Secret(text, presets.GITHUB_TOKEN_HOSTS)
    try:
        if not (match := re.fullmatch(rf"({_VARIABLE})=(.+)", text)):
            raise ValueError
        hosts = {Destination(host, port or 443) for host, port in map(names.typed_place, match[2].split(","))}
        # A token that was pasted in the place of a host would be printed, and stored.
        if any(not {".", ":"} & set(place.host) for place in hosts):
            raise ValueError
    except ValueError:
        raise ValueError("expected NAME=HOST[,HOST] with whole host names, such as MY_TOKEN=api.example.com") from None
    return Secret(match[1], tuple(sorted(hosts)))


def _secret_command(text: str, origin: Origin) -> SecretCommand:
    if not (match := re.fullmatch(rf"({_VARIABLE})=(\s*\S.*)", text, re.S)):
        raise ValueError("expected NAME=COMMAND, such as 'MY_TOKEN=pass show my-token'")
    return SecretCommand(match[1], match[2])


class EgressSettings(Declarations):
    network = single(
        one_of(*NETWORKS),
        "internet",
        "|".join(NETWORKS),
        "Named hosts only; all but the host and private networks; those too; or the host's own network",
        tightens=lambda new, current: NETWORKS.index(new) <= NETWORKS.index(current),
    )
    allow = several(
        _rule, "HOST[:PORT]", "Open a machine on the LAN; in an allowlist, a host, `*.SUFFIX` or `github`", commas=True
    )
    allow_lan = switch("The same as `--network lan`", tightens=turned_off)
    secret = several(_secret, "NAME=HOST[,HOST]", "Keep this variable on the host, and send it to these hosts only")
    secret_command = several(_secret_command, "NAME=COMMAND", "Get a secret's value by running this on the host")
    expose_key = switch("Pass the Anthropic key into the sandbox, where the agent can read it", tightens=turned_off)
