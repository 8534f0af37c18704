"""Which bridges a launch asks for."""

from typing import TYPE_CHECKING, NamedTuple

from fumehood.bridges import signing
from fumehood.bridges.settings import Ports
from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.plan import Plan

if TYPE_CHECKING:
    from fumehood.keeper.service import Running, Service


class Bridges(NamedTuple):
    forward: tuple[Ports, ...]
    publish: tuple[Ports, ...]
    ssh: bool
    ssh_keys: tuple[str, ...]  # Fingerprints; none for all of the agent's.
    signing_key: signing.Key | None
    clipboard: bool
    browser: bool
    ide_port: int  # Zero for no IDE. A session from elsewhere never shares a sandbox with one from the IDE.
    ide_tools: tuple[str, ...]
    host_engine: bool

    def reach(self) -> list[tuple[str, str]]:
        rows = [("forward", describe_forward(ports)) for ports in self.forward]
        rows += [("publish", describe_publish(ports)) for ports in self.publish]
        if self.ssh:
            rows += [("ssh", f"logging in and signing with {key}") for key in self.ssh_keys or ["your agent's keys"]]
        if self.signing_key:
            rows.append(("signing key", str(self.signing_key)))
        if self.clipboard:
            rows.append(("grant", "images on your clipboard"))
        rows += [("grant", f"the IDE's tool {name}, which acts on the host") for name in self.ide_tools]
        if self.host_engine:
            rows.append(("grant", "the host's container engine: THIS ENDS THE ISOLATION"))
        return rows

    def note(self) -> str:
        return (
            "The user can run `fumehood forward PORT` on the host to put one of its services at localhost here, and\n"
            "`fumehood publish PORT` to see a server of yours; neither needs a restart. Pushing over SSH needs\n"
            "`--ssh`, and signing commits `--gpg` or `--ssh`."
        )

    def prepare(self, context: Context, plan: Plan) -> None:
        if self.signing_key:
            signing.require_trust(self.signing_key, context)

    def services(self, running: "Running") -> "list[Service]":
        from fumehood.bridges.services import services_for

        return list(services_for(self, running))


def describe_forward(ports: Ports) -> str:
    return f"the host's localhost:{ports.host}, at localhost:{ports.inside} inside"


def describe_publish(ports: Ports) -> str:
    return f"port {ports.inside} inside, at the host's localhost:{ports.host}"


def check_ports(forward: tuple[Ports, ...], publish: tuple[Ports, ...]) -> None:
    for option, listening in (
        ("forward", [ports.inside for ports in forward]),
        ("publish", [ports.host for ports in publish]),
    ):
        if twice := [port for port in listening if listening.count(port) > 1]:
            raise UsageError(f"`{option}` has two destinations for port {twice[0]}", "keep one")
    if both := {ports.inside for ports in forward} & {ports.inside for ports in publish}:
        raise UsageError(
            f"port {min(both)} inside is both forwarded and published",
            "`forward` is for a server on the host, `publish` for one inside; keep one",
        )


def _host_engine(context: Context) -> bool:
    settings = context.settings
    if settings.host_engine and (source := settings.sources["host-engine"][0]) not in ("flag", str(context.user_file)):
        raise UsageError(
            f"{source} asks for the host's engine, which would end the isolation",
            f"remove that; only the flag --host-engine or {context.user_file} can grant it",
        )
    return settings.host_engine


def _ide_port(context: Context) -> int:
    if context.settings.no_ide or not context.env.get("CLAUDE_CODE_SSE_PORT"):
        return 0
    from fumehood.bridges.ide_lock import launching_ide

    ide = launching_ide(context)
    return ide.port if ide else 0


def _ssh_keys(context: Context) -> tuple[str, ...]:
    if not (context.settings.ssh and context.settings.ssh_key):
        return ()
    from fumehood.bridges.ssh_keys import chosen_fingerprint

    return tuple(sorted({chosen_fingerprint(name, context) for name in context.settings.ssh_key}))


def amend(plan: Plan, context: Context) -> Plan:
    settings, ide_port = context.settings, _ide_port(context)
    bridges = Bridges(
        forward=tuple(sorted(set(settings.forward))),
        publish=tuple(sorted(set(settings.publish))),
        ssh=settings.ssh,
        ssh_keys=_ssh_keys(context),
        signing_key=signing.granted_key(context),
        clipboard=settings.clipboard,
        browser=not settings.no_host_browser,
        ide_port=ide_port,
        ide_tools=tuple(sorted(set(settings.ide_tool))) if ide_port else (),
        host_engine=_host_engine(context),
    )
    check_ports(bridges.forward, bridges.publish)
    if plan.network == "host":
        plan = plan._replace(forwarded=())  # The host's loopback is the sandbox's own.
    if settings.containers:
        from fumehood.bridges.containers import with_containers

        if bridges.host_engine:
            raise UsageError("--containers and --host-engine each give `docker` an engine", "keep one")
        plan = with_containers(plan)
    return plan.with_part(bridges)
