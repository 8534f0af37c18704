"""Whether a sandbox needs the keeper's proxy: for an allowlist, or for a secret that stays on the host."""

from typing import TYPE_CHECKING, NamedTuple

from fumehood import variables
from fumehood.context import Context
from fumehood.egress import presets
from fumehood.egress.saved import saved_rules
from fumehood.egress.settings import Secret, SecretCommand
from fumehood.errors import UsageError
from fumehood.plan import Plan, is_loopback
from fumehood.settings.values import Destination

if TYPE_CHECKING:
    from fumehood.keeper.service import Running, Service

# A login's name cannot hold a plus, so this one is nobody's.
KEY_LOGIN_SUFFIX = "+key"

_ALLOWLIST_NOTE = """\
The only way out is the proxy in $HTTPS_PROXY, and there is no DNS. Package registries are allowed. When a host is
refused (403), `curl -s "$HTTPS_PROXY"` says why. Ask the user to run `fumehood allow HOST`; it works at once."""
_SECRETS_NOTE = """\
The variables listed as secrets hold placeholders. Use them as you would the real ones, in an authentication header:
the proxy in $HTTPS_PROXY puts in the real value, for the hosts listed. Those hosts take no other credential."""


class Egress(NamedTuple):
    network: str
    keys: tuple[str, ...]  # Anthropic's variables, which go to the API or to the user's gateway.
    secrets: tuple[Secret, ...]
    commands: tuple[SecretCommand, ...]
    gateway: variables.Endpoint | None
    proxies: tuple[Destination, ...]

    def reach(self) -> list[tuple[str, str]]:
        api = self.gateway.place if self.gateway else presets.API
        secrets = [*(Secret(name, (api,)) for name in self.keys), *self.secrets]
        rows = [("secret", f"{name} for {', '.join(map(str, hosts))}; stays on the host") for name, hosts in secrets]
        if self.gateway and is_loopback(api):
            rows.append(("allow", str(api)))
        return rows + [("proxy", str(place)) for place in self.proxies]

    def note(self) -> str:
        notes = [_ALLOWLIST_NOTE] * (self.network == "allowlist") + [_SECRETS_NOTE] * bool(self.keys or self.secrets)
        return "\n".join(notes)

    def prepare(self, context: Context, plan: Plan) -> None:
        pass

    def services(self, running: "Running") -> "list[Service]":
        from fumehood.egress.service import EgressService

        return [EgressService(running, self)]


def blocks_sign_in(plan: Plan) -> bool:
    """An allowlist with a key leaves out the hosts that Claude Code's first-run screens insist on reaching."""
    held = {name for part in plan.parts if isinstance(part, Egress) for name in (*part.keys, *dict(part.secrets))}
    return plan.network == "allowlist" and not held.isdisjoint(variables.KEYS)


def _is_given(name: str, context: Context) -> bool:
    granted = dict(context.settings.env)
    return granted[name] != "" if name in granted else bool(context.env.get(name))


def _secrets(context: Context) -> tuple[tuple[str, ...], tuple[Secret, ...], tuple[SecretCommand, ...]]:
    settings = context.settings
    hosts: dict[str, set[Destination]] = {}
    for name, places in settings.secret:
        hosts.setdefault(name, set()).update(places)
    commands = dict(settings.secret_command)
    keys = [
        name
        for name in variables.KEYS
        if name not in hosts and (name in commands or (_is_given(name, context) and not settings.expose_key))
    ]
    if variables.SUBSCRIPTION_TOKEN in hosts:
        raise UsageError(
            f"--secret {variables.SUBSCRIPTION_TOKEN}: a subscription is never intercepted", "leave it out"
        )
    for name in commands.keys() - {*hosts, *keys}:
        raise UsageError(f"--secret-command {name} has no host to go to", f"add `--secret {name}=HOST`")
    secrets = tuple(Secret(name, tuple(sorted(places))) for name, places in sorted(hosts.items()))
    return tuple(keys), secrets, tuple(SecretCommand(*entry) for entry in sorted(commands.items()))


def check_rule(rule: Destination) -> None:
    if is_loopback(rule):
        problem = f"cannot allow {rule}: inside the sandbox, that is the sandbox itself"
        raise UsageError(problem, "for a port of the host's, use --forward PORT")


def _allowed(plan: Plan) -> tuple[Destination, ...]:
    rules = sorted({*plan.allowed, *saved_rules(plan.dirs, plan.project, plan.network)}, key=str)
    if plan.network != "allowlist":
        return tuple(filter(presets.names_one_machine, rules))
    for rule in rules:
        check_rule(rule)
    return tuple(rules)


def _without_subscription(plan: Plan) -> Plan:
    """The proxy reads all that goes to the API, and must never read a subscription's token. So there is none inside."""
    mounts = (m._replace(source=m.source + KEY_LOGIN_SUFFIX) if m.role == "login" else m for m in plan.mounts)
    passed = (name for name in plan.variables if name != variables.SUBSCRIPTION_TOKEN)
    return plan._replace(mounts=tuple(mounts), variables=tuple(passed))


def amend(plan: Plan, context: Context) -> Plan:
    # With the host's network, the host's loopback is there already.
    plan = plan._replace(allowed=_allowed(plan), forwarded=() if plan.network == "host" else plan.forwarded)
    keys, secrets, commands = _secrets(context)
    if not (keys or secrets or plan.network == "allowlist"):
        return plan
    own = variables.users_own(context, {})
    gateway = variables.endpoint(own, variables.GATEWAY)
    proxies = sorted({proxy.place for proxy in variables.proxies(own) if proxy})
    if (keys and not gateway) or any(presets.API in secret.hosts for secret in secrets):
        plan = _without_subscription(plan)
    held = {*keys, *(secret.name for secret in secrets)}
    # The keeper alone talks to the user's proxy, and stands in for a gateway on the host's loopback.
    return plan._replace(
        variables=tuple(name for name in plan.variables if name not in held),
        needed=(gateway.place,) if gateway and not is_loopback(gateway.place) else (),
        forwarded=(),
    ).with_part(Egress(plan.network, keys, secrets, commands, gateway, tuple(proxies)))
