"""Plans a launch for a launcher, with the code that a cold start uses, and sees its session through."""

import threading
from contextlib import suppress
from typing import Any

from fumehood import consent, request, views
from fumehood.commands import LAUNCHES
from fumehood.context import Call, Context
from fumehood.errors import FumehoodError, SandboxError
from fumehood.furnish.furnisher import Furnisher
from fumehood.keeper import link
from fumehood.keeper.lines import Lines
from fumehood.keeper.occupancy import EndingError, Occupancy
from fumehood.keeper.service import Joining, Running
from fumehood.lifecycle import plan_for
from fumehood.messages import harmless
from fumehood.plan import Plan
from fumehood.rendezvous import BUILD, Channel
from fumehood.request import Request

# The command gets this long to end after its launcher has gone; then the session counts as over.
_HANG_UP_SECONDS = 5


class Launches:
    def __init__(self, running: Running, occupancy: Occupancy) -> None:
        self._running = running
        self._occupancy = occupancy
        self._socket = running.plan.runtime_file("ctl")
        self._furnisher = Furnisher(running.plan, running.link.output)
        self.connected = threading.Event()  # The link is up; or it never will be, and the next start may try.
        self.started = threading.Event()  # The firewall and the services are too; or `failure` says why not.
        self.failure: FumehoodError | None = None

    def _plan(self, call: Any) -> tuple[Context, Plan, Request] | None:
        """None for whatever the launcher must do itself: other commands, questions, and reporting errors."""
        with suppress(FumehoodError, OSError):
            if (context := Context(Call(*call))).words.command in LAUNCHES:
                plan = plan_for(context)
                if not (context.settings.dry_run or consent.root_to_offer(context) or consent.unseen(context, plan)):
                    return context, plan, request.make_request(context, plan)
        return None

    def await_link(self, launcher: Channel) -> bool:
        self.connected.wait()
        if self.failure:
            launcher.send("unstarted", self.failure.problem, self.failure.hint)
        return not self.failure

    def serve(self, launcher: Channel, stamp: Any, call: Any) -> None:
        if stamp != BUILD:
            return launcher.send("stranger")
        planned = self._plan(call)
        if planned is None:
            return launcher.send("cold")
        context, plan, wanted = planned
        if (its_socket := plan.runtime_file("ctl")) != self._socket:
            return launcher.send("elsewhere", str(its_socket))
        if not self.started.is_set():
            with suppress(FumehoodError, OSError):  # It is done again, and reported, once the container has booted.
                self._furnisher.brief(context)
        if not self.await_link(launcher):
            return None
        try:
            with self._occupancy.session(context.settings.idle_timeout, is_up=self.started.is_set()):
                self._attend(launcher, context, wanted)
            launcher.send("settled")
        except EndingError:
            launcher.send("cold")
        return None

    def _attend(self, launcher: Channel, context: Context, wanted: Request) -> None:
        plan, connection = self._running.plan, self._running.link
        stdin, stdout, stderr = context.call.terminals
        has_terminal = stdin and stdout
        # Claude Code leaves a terminal alone when its output is piped; an open, silent pipe would make it wait.
        ignores_input = stdin and not has_terminal and not wanted.reads_terminal
        # In proxy mode the client holds the terminal and can be suspended. Otherwise the master is handed the pipes,
        # and only it passes on that one was closed.
        options = ["-O", "proxy", "-tt"] if has_terminal else ["-T", *["-n"] * ignores_input]
        with connection.expect_session(options) as (argv, arrival):
            launcher.send("session", argv, has_terminal, stdin and not has_terminal and not ignores_input)
            try:
                # This overlaps the start of ssh, and of the session's program inside, which has no command yet.
                self.started.wait()
                if self.failure:
                    raise self.failure
                self._occupancy.open_services()
                furnished = self._furnisher.furnish(context)
                env = furnished.env | request.user_variables(context, furnished.withheld)
                env |= {} if wanted.as_root else request.agent_variables(plan)
                joining = Joining(context, env, {}, furnished.notices)
                for service in self._occupancy.services:
                    service.join(joining)
                self._furnisher.provide(joining.brief)
                banner = [views.one_line(plan)] if stderr and not wanted.quiet else []
                for text in banner + furnished.notices:
                    launcher.send("say", f"fumehood: {harmless(text)}\n")
                script = request.script(
                    plan, wanted.argv, env, as_root=wanted.as_root, folder=context.workdir, umask=context.call.umask
                )
                with connection.arrived(arrival, launcher.is_gone) as session:
                    link.begin(session, script, as_root=wanted.as_root, stderr_apart=has_terminal and not stderr)
                    self._relay(launcher, session, context)
            except (FumehoodError, OSError) as error:
                failure = self._occupancy.reason or error
                launcher.send("failed", str(failure), failure.hint if isinstance(failure, FumehoodError) else "")

    def _relay(self, launcher: Channel, session: Lines, context: Context) -> None:
        over = threading.Event()

        def inward() -> None:
            while (message := launcher.receive())[0] != "gone":
                session.write(" ".join(message))
            session.finish()
            if not over.wait(_HANG_UP_SECONDS):
                session.close()

        threading.Thread(target=inward, daemon=True).start()
        try:
            while (line := session.read()) is not None:
                kind, _, detail = line.partition(" ")
                if kind == "exit":
                    for service in self._occupancy.services:
                        for message in service.parting_messages(context):
                            launcher.send(*message)
                    return launcher.send("exit", int(detail) & 0xFF)
                launcher.send(*(("stderr", bytes.fromhex(detail)) if kind == "stderr" else ("stopped",)))
        except ValueError:
            pass
        finally:
            over.set()
        raise SandboxError("the session ended before its command did", "run it again; see `fumehood doctor`")
