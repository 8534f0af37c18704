"""Runs the engine of --containers, as the agent, from the first session to the last."""

import threading

from fumehood import inside, request
from fumehood.engine import last_words
from fumehood.errors import SandboxError
from fumehood.keeper.service import Joining, Running, Service

_FILES = inside.BRIEF / "containers"
_RUNTIME = "/tmp/.engine"
_VARIABLES = {
    "XDG_RUNTIME_DIR": _RUNTIME,
    **dict.fromkeys(("DOCKER_HOST", "CONTAINER_HOST"), f"unix://{_RUNTIME}/docker.sock"),
    "DOCKER_BUILDKIT": "0",  # BuildKit would want a privileged container; podman builds by itself.
    "COMPOSE_BAKE": "false",
    "CONTAINERS_CONF_OVERRIDE": f"{_FILES}/containers.conf",
    "CONTAINERS_STORAGE_CONF": f"{_FILES}/storage.conf",
}


class InnerEngine(Service):
    def __init__(self, running: Running) -> None:
        self._running = running
        self._started = False
        self._starting = threading.Lock()

    def join(self, session: Joining) -> None:
        """Not in `open`: it pulls with the session's proxy and certificate authorities."""
        session.env.update(_VARIABLES)
        with self._starting:
            if not self._started:
                self._start(session.env)

    def _start(self, env: dict[str, str]) -> None:
        said = self._running.link.output(request.script(self._running.plan, ["sh", f"{_FILES}/start"], env))
        if said == "busy\n":
            raise SandboxError("another sandbox of this project is using its images", "end its sessions first")
        if said != "ready\n":
            hint = "the kernel must allow unprivileged user namespaces; or drop --containers"
            raise SandboxError(f"the engine inside failed: {last_words(said)}", hint)
        self._started = True

    def close(self) -> None:
        self._started = False

    def describe(self) -> str:
        return "a rootless podman inside, behind docker's client" if self._started else ""
