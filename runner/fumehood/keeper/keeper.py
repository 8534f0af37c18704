"""A keeper's life: bring the link up, answer the control socket, and leave nothing behind."""

import os
import resource
import shutil
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from fumehood import views
from fumehood.context import Context
from fumehood.engine import Engine, last_words
from fumehood.errors import FumehoodError, SandboxError
from fumehood.keeper.carrier import Carrier
from fumehood.keeper.firewall import Firewall
from fumehood.keeper.launches import Launches
from fumehood.keeper.lines import accept_in_threads
from fumehood.keeper.link import UNANSWERED_SECONDS, Link
from fumehood.keeper.occupancy import Occupancy
from fumehood.keeper.service import Running
from fumehood.keeper.services import services_for
from fumehood.rendezvous import Channel
from fumehood.start import Handover

_MOST_LAUNCHERS = 1000


class Keeper:
    def __init__(self, handover: Handover) -> None:
        self._handover = handover
        self._started = time.time()
        plan, context = handover.plan, Context(handover.call)
        link = Link(plan, context.programs)
        self._occupancy = Occupancy(link, handover.idle_timeout)
        engine = Engine(plan.engine, context.programs)
        self._running = Running(plan, handover.name, context, engine, link, self._occupancy.end)
        self._launches = Launches(self._running, self._occupancy)
        self._answering: set[threading.Thread] = set()
        self._gone = threading.Event()

    def run(self) -> None:
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: threading.Thread(target=self._stop).start())
        accept_in_threads(socket.socket(fileno=self._handover.control), self._answer, _MOST_LAUNCHERS)
        try:
            self._bring_up()
            self._launches.started.set()
            self._occupancy.wait_for_end()
        except Exception as error:
            self._launches.failure = error if isinstance(error, FumehoodError) else SandboxError(repr(error))
            self._occupancy.end(self._launches.failure)
            self._launches.started.set()
        finally:
            self._take_down()

    def _bring_up(self) -> None:
        plan, link = self._running.plan, self._running.link
        firewall = Firewall(self._running, self._handover.opening_rules) if plan.has_firewall else None
        stream = socket.socket(fileno=self._handover.stream)
        carrier = Carrier(plan, stream)
        with suppress(OSError):  # The engine may have given up already.
            stream.sendall(" ".join(firewall.rules if firewall else ["none"]).encode() + b"\n")
        services = services_for(self._running)
        if not link.open(carrier, self._launches.connected.set):
            said = plan.runtime_file("log").read_text(errors="replace").splitlines()
            cause = [line for line in said if not line.startswith(("kex_exchange", "Connection ", "banner exchange"))]
            raise SandboxError(f"the sandbox did not start: {last_words(chr(10).join(cause))}", "run `fumehood doctor`")
        if firewall:
            firewall.follow()
            self._occupancy.services.append(firewall)
        threading.Thread(target=self._end_with_link, daemon=True).start()
        self._occupancy.services += services

    def _end_with_link(self) -> None:
        self._running.link.ended.wait()
        self._occupancy.container_ended()

    def _stop(self) -> None:
        self._occupancy.end(SandboxError("the sandbox was stopped"))

    def _end_container(self) -> None:
        """The link may have gone, and the container not. The guard stays on duty until this returns."""
        plan, name, _, engine, _, _ = self._running

        def end() -> bool:
            if plan.keep_container:
                return engine.run("kill", name, check=False, timeout=30).returncode == 0
            return engine.remove_container(name)

        ended, deadline = end(), time.monotonic() + UNANSWERED_SECONDS
        if self._launches.failure:
            engine.end_half_made(name)
        elif not (ended or engine.answers()):
            while time.monotonic() < deadline and not engine.answers():
                time.sleep(1)
            end()

    def _take_down(self) -> None:
        plan, link = self._running.plan, self._running.link
        plan.runtime_file("ctl").unlink(missing_ok=True)
        link.close()
        self._end_container()
        self._occupancy.close_services()
        shutil.rmtree(plan.brief, ignore_errors=True)
        lock = plan.runtime_file("lock")
        for path in lock.parent.glob(f"{lock.stem}.*"):
            if path != lock:
                path.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)
        os.close(self._handover.lock)
        self._gone.set()
        self._launches.connected.set()
        for thread in list(self._answering):
            thread.join(2)

    def _answer(self, connection: socket.socket) -> None:
        self._answering.add(threading.current_thread())
        try:
            launcher = Channel(connection)
            match launcher.receive():
                case ("launch", stamp, call):
                    self._launches.serve(launcher, stamp, call)
                case ("ready",):
                    self._launches.started.wait()
                    if self._launches.await_link(launcher) and not self._occupancy.reason:
                        launcher.send("ready", str(self._running.plan.runtime_file("ctl")))
                case ("status",):
                    launcher.send("status", self._status())
                case ("ask", name, question):
                    self._ask_service(launcher, name, question)
                case ("stop",):
                    self._stop()
                    self._gone.wait()
        finally:
            connection.close()
            self._answering.discard(threading.current_thread())

    def _ask_service(self, launcher: Channel, name: str, question: tuple[Any, ...]) -> None:
        self._launches.started.wait()
        service = next((service for service in self._occupancy.services if service.name == name), None)
        try:
            launcher.send("answer", service.answer(*question) if service else None)
        except FumehoodError as error:
            launcher.send("failed", error.problem, error.hint)

    def _status(self) -> dict[str, Any]:
        plan, occupancy = self._running.plan, self._occupancy
        idle = not (occupancy.sessions or occupancy.background)
        return {
            "project": str(plan.project),
            "id": plan.id,
            "container": self._running.name,
            "engine": plan.engine.name,
            "keeper": os.getpid(),
            "started": int(self._started),
            "sessions": occupancy.sessions,
            "background_agents": occupancy.background,
            "idle_seconds": int(time.monotonic() - occupancy.idle_since) if idle else None,
            "idle_timeout": occupancy.idle_timeout,
            "plan": views.details(plan),
            "services": [("service", line) for service in occupancy.services if (line := service.describe())],
        }
