"""Connects Claude Code to the IDE that launched it, through a filter. The IDE's own token stays on the host."""

import hmac
import io
import json
import logging
import os
import random
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.http11 import Request, Response
from websockets.sync.client import connect
from websockets.sync.connection import Connection
from websockets.sync.server import ServerConnection, unix_serve

from fumehood.bridges.ide_filter import IdeFilter, Routed, is_visible
from fumehood.bridges.ide_lock import launching_ide
from fumehood.errors import SandboxError
from fumehood.keeper.door import Door
from fumehood.keeper.service import Joining, Running
from fumehood.untrusted import Tree

_TOKEN_HEADER = "X-Claude-Code-Ide-Authorization"
_PORTS = range(20000, 32768)  # Below those that the kernel hands out.
_OPTIONS: dict[str, Any] = {
    "subprotocols": ["mcp"],
    "compression": None,
    "ping_interval": None,
    "max_size": 8 << 20,
    "max_queue": 1,
    "logger": logging.Logger("ide", logging.CRITICAL),  # Or the sandbox could fill the keeper's log.
}


class Ide(Door):
    name = "ide"
    is_socket_inside = False  # It is a port, which `open` chooses.

    def __init__(self, running: Running, extra_tools: tuple[str, ...]) -> None:
        super().__init__(running)
        self._extra_tools = extra_tools
        self._token = os.urandom(16).hex()
        self._port = 0
        self._config = Tree(Path(running.plan.mount("config").source))

    def open(self) -> None:
        self._port = self._port or self._forward_port()
        super().open()

    def _forward_port(self) -> int:
        """Not the IDE's own, which is taken where the network is the host's."""
        for port in random.sample(_PORTS, 5):
            with suppress(SandboxError):
                self.running.link.forward(f"-R127.0.0.1:{port}:{self.host_end}")
                return port
        raise SandboxError("the link could not forward a port for the IDE", "start with --no-ide")

    def join(self, session: Joining) -> None:
        super().join(session)
        if ide := launching_ide(session.context):
            # With no process ID in it, Claude Code judges the lock by whether its port answers.
            folders = [str(self.running.plan.project)]
            lock = {"workspaceFolders": folders, "ideName": ide.name, "transport": "ws", "authToken": self._token}
            with suppress(OSError):  # The folder is the sandbox's to spoil.
                self._config.write(f"ide/{self._port}.lock", io.BytesIO(json.dumps(lock).encode()))
            session.env.update(CLAUDE_CODE_SSE_PORT=str(self._port), CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL="1")

    def close(self) -> None:
        super().close()
        self._config.remove(f"ide/{self._port}.lock")

    def describe(self) -> str:
        return "the IDE: selection, diagnostics and diffs inside the project"

    def serve(self, listener: socket.socket) -> None:
        server = unix_serve(self._converse, sock=listener, process_request=self._authorise, **_OPTIONS)
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def _authorise(self, sandbox: ServerConnection, request: Request) -> Response | None:
        given = "".join(request.headers.get_all(_TOKEN_HEADER)).encode(errors="replace")
        if not self.is_open or len(self.visitors) >= self.most_at_once:
            return sandbox.respond(503, "closed\n")
        return None if hmac.compare_digest(given, self._token.encode()) else sandbox.respond(401, "wrong token\n")

    def _converse(self, sandbox: ServerConnection) -> None:
        with self.visit(sandbox.socket), suppress(WebSocketException):
            if lock := launching_ide(self.context):
                headers = {_TOKEN_HEADER: lock.token}
                with connect(f"ws://127.0.0.1:{lock.port}", additional_headers=headers, proxy=None, **_OPTIONS) as ide:
                    self._relay(sandbox, ide)

    def _relay(self, sandbox: Connection, ide: Connection) -> None:
        plan = self.running.plan
        rules = IdeFilter(lambda path: is_visible(path, plan.project, plan.mounts), self._extra_tools)

        def pump(source: Connection, route: Callable[[str | bytes], Routed]) -> None:
            with suppress(WebSocketException, OSError):
                for text in source:
                    for destination, message in zip((ide, sandbox), route(text), strict=True):
                        if message is not None:
                            destination.send(json.dumps(message))
            sandbox.close()

        threading.Thread(target=pump, args=(ide, rules.from_ide), daemon=True).start()
        pump(sandbox, rules.from_sandbox)
