"""The keeper's services for a plan's bridges. Each is imported only if it is wanted."""

from collections.abc import Iterator

from fumehood.bridges import needs
from fumehood.bridges.plan import Bridges
from fumehood.bridges.ports import PortBridges
from fumehood.keeper.service import Joining, Running, Service


class Reminders(Service):
    """What the user hears at every launch."""

    def __init__(self, bridges: Bridges, running: Running) -> None:
        self._warnings = []
        if running.plan.network == "host":
            self._warnings.append(
                "warning: --network host ends the network's isolation: the sandbox reaches the LAN, "
                "and every service of this machine's, those on localhost and the display included"
            )
        if bridges.host_engine:
            self._warnings.append(
                "warning: --host-engine ends the isolation: through the engine, "
                "the sandbox can read and change all that the engine can on this machine"
            )

    def join(self, session: Joining) -> None:
        session.notices.extend(self._warnings)
        # `exec` is for scripts, whose stderr is the command's alone.
        if session.context.words.command != "exec" and (grant := needs.signing_need(session.context)):
            session.notices.append(f"git is set to sign here, and cannot inside; start with --{grant} to allow it")


def services_for(bridges: Bridges, running: Running) -> Iterator[Service]:
    if running.plan.engine.remote:
        from fumehood.bridges.shares import SharesCheck

        yield SharesCheck(running)
    yield Reminders(bridges, running)
    yield PortBridges(running, bridges.forward, bridges.publish)
    if bridges.browser:
        from fumehood.bridges.browser import Browser

        yield Browser(running)
    if bridges.ssh:
        from fumehood.bridges.ssh_agent import SshAgent

        yield SshAgent(running, bridges.ssh_keys)
    if (key := bridges.signing_key) and key.format == "ssh":
        from fumehood.bridges.git_signing import SshSigning

        yield SshSigning(key)
    elif key:
        from fumehood.bridges.gpg import Gpg

        yield Gpg(running, key)
    if bridges.clipboard:
        from fumehood.bridges.clipboard import Clipboard

        yield Clipboard(running)
    if bridges.ide_port:
        from fumehood.bridges.ide import Ide

        yield Ide(running, bridges.ide_tools)
    if bridges.host_engine:
        from fumehood.bridges.host_engine import HostEngine

        yield HostEngine(running)
