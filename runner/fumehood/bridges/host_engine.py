"""Hands the sandbox the socket of the engine that runs it."""

import socket

from fumehood import inside
from fumehood.engine import Engine
from fumehood.errors import UsageError
from fumehood.keeper.service import Joining, Running, Service

_PLACE = inside.RUNTIME / "engine"
_ANSWER_SECONDS = 20


def _address(engine: Engine) -> str:
    if engine.name == "docker":
        question = ["context", "inspect", "--format={{.Endpoints.docker.Host}}"]
    elif engine.facts.remote:
        question = ["machine", "inspect", "--format={{.ConnectionInfo.PodmanSocket.Path}}"]
    else:
        question = ["info", "--format={{.Host.RemoteSocket.Path}}"]
    named = engine.programs.user_env.get("DOCKER_HOST" if engine.name == "docker" else "CONTAINER_HOST")
    return named or engine.run(*question, timeout=_ANSWER_SECONDS).stdout.strip()


def _socket_of(engine: Engine) -> str:
    path = _address(engine).removeprefix("unix://")
    if not path.startswith("/"):
        raise UsageError(
            f"--host-engine needs a local socket, and {engine.name} has none", "use an engine on this host"
        )
    with socket.socket(socket.AF_UNIX) as trial:
        if trial.connect_ex(path):
            hint = "run `systemctl --user start podman.socket`" if engine.name == "podman" else "start docker"
            raise UsageError(f"--host-engine finds nothing that answers at {path}", hint)
    return path


class HostEngine(Service):
    def __init__(self, running: Running) -> None:
        self._running = running
        self._specification = ""

    def open(self) -> None:
        self._specification = self._specification or f"-R{_PLACE}:[{_socket_of(self._running.engine)}]"
        self._running.link.forward(self._specification)

    def close(self) -> None:
        self._running.link.forward(self._specification, cancel=True)

    def join(self, session: Joining) -> None:
        session.env.update(dict.fromkeys(("DOCKER_HOST", "CONTAINER_HOST"), f"unix://{_PLACE}"))
