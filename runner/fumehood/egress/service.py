"""The keeper's side of egress: runs the proxy, and gives each session placeholders and the way to it."""

import base64
import os
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from fumehood import inside, store, variables
from fumehood.context import Context
from fumehood.egress import clients, presets
from fumehood.egress.authority import Authority, Roots
from fumehood.egress.plan import KEY_LOGIN_SUFFIX, Egress
from fumehood.egress.policy import Policy
from fumehood.egress.proxy import Proxy
from fumehood.egress.registries import Registries, mirrors
from fumehood.egress.traffic import last_log
from fumehood.errors import UsageError
from fumehood.furnish.surroundings import ALL_CAS, PRIVATE_CAS
from fumehood.keeper.service import Joining, Running, Service
from fumehood.plan import is_loopback
from fumehood.settings.values import Destination
from fumehood.variables import Endpoint

PORT = 31280
_COMMAND_SECONDS = 30
_NAMED_AT_EXIT = 5
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


def _in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _output_of(command: str, name: str, context: Context) -> str:
    done = context.programs.run(["sh", "-c", command], timeout=_COMMAND_SECONDS)
    if done.returncode or not done.stdout.strip():
        # What it printed may hold the secret.
        outcome = f"failed with status {done.returncode}" if done.returncode else "printed nothing"
        hint = f"run `{command}` to see why; it must finish in {_COMMAND_SECONDS} seconds without a terminal"
        raise UsageError(f"the command for the secret {name} {outcome}", hint)
    return done.stdout


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class EgressService(Service):
    name = "egress"

    def __init__(self, running: Running, part: Egress) -> None:
        self._running, self._part = running, part
        self._policy = Policy(part.network, running.plan.allowed)
        self._roots = Roots()
        self._making, self._make_authority = threading.Lock(), cache(Authority)
        self._proxy = Proxy(self._policy, self._roots, self._server_for)
        self._one_at_a_time = threading.Lock()
        self._forwarded: set[int | None] = set()
        self._bundles: tuple[bytes, bytes] | None = None
        self._saved = 0
        self._joined = False
        self._port, login = PORT, ""
        if part.network == "host":  # There the port is on the host's own loopback, open to all its users.
            self._port, login = _free_port(), f"fumehood:{os.urandom(16).hex()}"
            self._proxy.login = b"Basic " + base64.b64encode(login.encode())
        self._url = f"http://{login}{'@' if login else ''}127.0.0.1:{self._port}"
        self._registries = Registries(running, self._proxy.dialler)
        self._policy.is_registry = self._registries.includes
        self._forward(self._port)
        if part.keys or part.secrets:
            _in_background(self._authority)

    def _authority(self) -> Authority:
        with self._making:
            return self._make_authority()

    def _server_for(self, host: str) -> ssl.SSLContext:
        return self._authority().server(host, self._running.plan.dirs.runtime)

    def _forward(self, port: int | None, only: Destination | None = None) -> None:
        """A forward stays for the sandbox's life, as making one takes a run of ssh. The proxy itself closes."""
        if port not in self._forwarded:
            path = self._running.plan.runtime_file(f"p{port}")
            self._proxy.listen(path, only)
            self._running.link.forward(f"-R{port}:{path}")
            self._forwarded.add(port)

    def open(self) -> None:
        self._proxy.is_open = True
        if self._policy.by_name:
            _in_background(self._registries.load)

    def close(self) -> None:
        proxy, plan = self._proxy, self._running.plan
        proxy.is_open = False
        proxy.seats.clear()
        proxy.vault.empty()
        self._policy.implied = self._policy.gateways = frozenset()
        if proxy.traffic.total != self._saved:
            self._saved = proxy.traffic.total
            with suppress(OSError):  # A full disk is no reason to stop the sandbox.
                store.save(last_log(plan.dirs, plan.project), {"rows": proxy.traffic.rows()}, durable=False)

    def _value(self, name: str, session: Joining) -> tuple[str, Callable[[], str] | None]:
        """A secret's value, and how to renew it."""
        value, command = session.env.get(name) or session.context.env.get(name, ""), dict(self._part.commands).get(name)
        is_githubs = name in presets.GITHUB_TOKENS and (name, presets.GITHUB_TOKEN_HOSTS) in self._part.secrets
        if is_githubs and not value and not command:
            command = presets.GITHUB_TOKEN_COMMAND
        if command:
            renew = partial(_output_of, command, name, session.context)
            return renew(), renew
        if not value and name not in self._part.keys:
            raise UsageError(
                f"the secret {name} has no value", f"export {name}, or add `--secret-command {name}=COMMAND`"
            )
        return value, None

    def join(self, session: Joining) -> None:
        part, policy = self._part, self._policy
        own = variables.users_own(session.context, session.env)
        gateway = variables.endpoint(own, variables.GATEWAY)
        wanted = {name: [gateway or Endpoint(presets.API, tls=True)] for name in part.keys}
        wanted |= {name: [Endpoint(place, tls=True) for place in hosts] for name, hosts in part.secrets}
        values = {name: found for name in wanted if (found := self._value(name, session))[0]}
        guarded = {endpoint for name in values for endpoint in wanted[name]}
        with self._one_at_a_time:
            for name, (value, renew) in values.items():
                session.env[name] = self._proxy.vault.hold(name, value, wanted[name], renew)
            self._proxy.dialler.follow(own)
            policy.implied |= {*self._claude_hosts(session, values), *mirrors(session.env), *(e.place for e in guarded)}
            if gateway:
                policy.gateways |= {gateway.place}
                if is_loopback(gateway.place) and part.network != "host":
                    self._forward(gateway.place.port, gateway.place)
            self._trust(session, decrypts=any(endpoint.tls for endpoint in guarded))
            self._keep_subscription_out(session)
        plain_too = policy.by_name or not all(endpoint.tls for endpoint in guarded)
        clients.use_proxy(session, self._url, part.network, plain_too=plain_too)
        clients.log_git_in(session, part.secrets)
        if policy.by_name:
            clients.use_only_proxy(session, self._port)

    def _claude_hosts(self, session: Joining, held: dict[str, Any]) -> tuple[Destination, ...]:
        elsewhere = held.keys() & set(variables.KEYS) or any(session.env.get(name) in ("1", "true") for name in _CLOUDS)
        return presets.CLAUDE_DOWNLOADS + (() if elsewhere else presets.CLAUDE_ACCOUNT)

    def _trust(self, session: Joining, *, decrypts: bool) -> None:
        brief, private = self._running.plan.brief, f"{inside.BRIEF}/{ALL_CAS}" in session.env.values()
        if self._roots.use(brief / ALL_CAS if private else None):
            self._bundles = None
        if decrypts:
            if not self._roots.pem:
                hint = "install ca-certificates, or name a bundle in SSL_CERT_FILE"
                raise UsageError("this machine has no CA certificates to check a secret's host against", hint)
            if self._bundles is None:
                ours = self._authority().pem
                self._bundles = ours + self._roots.pem, ours + ((brief / PRIVATE_CAS).read_bytes() if private else b"")
                _in_background(self._roots.verifier)
            clients.trust(session, *self._bundles)

    def _keep_subscription_out(self, session: Joining) -> None:
        login = self._running.plan.mount("login").source
        if login.endswith(KEY_LOGIN_SUFFIX):
            has_token = session.env.pop(variables.SUBSCRIPTION_TOKEN, "")
            has_login = os.path.lexists(f"{login.removesuffix(KEY_LOGIN_SUFFIX)}/.credentials.json")
            if (has_token or has_login) and not self._joined:
                session.notices.append("using your API key, so your login stays out; to use the login, unset the key")
        self._joined = True

    def describe(self) -> str:
        rows = self._proxy.traffic.rows()
        blocked = sum(row["count"] for row in rows if row["verdict"] == "blocked")
        added = sorted(map(str, self._policy.users - set(presets.expanded(self._running.plan.allowed))))
        also = f"; also allowed: {', '.join(added)}" if added else ""
        return f"the proxy: {sum(row['count'] for row in rows)} requests, {blocked} blocked{also}"

    def parting_messages(self, context: Context) -> list[tuple[Any, ...]]:
        lines = []
        if hosts := self._proxy.traffic.newly_blocked():
            more = f" and {len(hosts) - _NAMED_AT_EXIT} more" if len(hosts) > _NAMED_AT_EXIT else ""
            lines.append(f"blocked {', '.join(hosts[:_NAMED_AT_EXIT])}{more}; `fumehood net` says why")
            lines += filter(None, [self._registries.problem])
        return [("say", f"fumehood: {line}\n") for line in lines]

    def answer(self, *question: Any) -> Any:
        match question:
            case ("allow", rules):
                self._policy.allow(Destination(*rule) for rule in rules)
                return self._part.network
            case ("events", after):
                return self._proxy.traffic.events(after)
            case ("allowed",):
                registries = self._registries.load() if self._policy.by_name else set()
                return sorted(
                    map(str, {*self._policy.users, *self._policy.implied, *self._policy.gateways, *registries})
                )
        return self._proxy.traffic.rows()
