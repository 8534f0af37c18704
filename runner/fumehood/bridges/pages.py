"""Short-lived web pages on the host's loopback. They are all ours: the sandbox never gets to answer a browser."""

import html
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, NamedTuple

LIFE_SECONDS = 600
_STYLE = "font: 16px/1.5 system-ui; max-width: 40em; margin: 4em auto; padding: 1em; overflow-wrap: anywhere"
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Page(NamedTuple):
    status: int
    body: str = ""
    location: str = ""
    last: bool = False  # The listener closes with it.


def notice(text: str, status: int = 200) -> Page:
    return Page(status, f"<p>{html.escape(text)}</p>", last=True)


def question(project: str, host: str, url: str, path: str) -> Page:
    return Page(
        200,
        f"<h1>Open {html.escape(host)}?</h1>"
        f"<p>The sandbox of <b>{html.escape(project)}</b> asks to open this address:</p>"
        f"<p><code>{html.escape(url)}</code></p>"
        "<p>Your browser is outside the sandbox's firewall and has your logins, and an address can carry data out. "
        "Open it only if you expected this.</p>"
        f'<form method="post"><button formaction="{path}/no">Do not open</button> '
        f'<button formaction="{path}/yes">Open</button></form>',
    )


class Site:
    """Answers each (method, target) with `respond`, until its last page, its time is up, or it is closed."""

    def __init__(self, listeners: list[socket.socket], respond: Callable[[str, str], Page | None]) -> None:
        self._listeners = listeners
        self._respond = respond
        self._one_at_a_time = threading.Lock()
        self._waker, self._wake = socket.socketpair()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    @property
    def is_open(self) -> bool:
        return self._accepting.is_alive()

    def close(self) -> None:
        self._waker.close()
        self._accepting.join()

    def _accept(self) -> None:
        deadline, sources = time.monotonic() + LIFE_SECONDS, [self._wake, *self._listeners]
        with suppress(OSError, ValueError):
            while (ready := select.select(sources, [], [], deadline - time.monotonic())[0]) and self._wake not in ready:
                # Browsers open spare connections and leave them silent.
                threading.Thread(target=self._attend, args=ready[0].accept(), daemon=True).start()
        for source in sources:
            source.close()

    def _attend(self, connection: socket.socket, peer: Any) -> None:
        site: Any = self
        with connection, suppress(OSError):
            _Handler(connection, peer, site)

    def page(self, method: str, target: str) -> Page:
        with self._one_at_a_time:
            page = (self._respond(method, target) if self.is_open else None) or Page(404, "<p>Not found.</p>")
            if page.last:
                self.close()
            return page


class _Handler(BaseHTTPRequestHandler):
    server: Any
    timeout = 30

    def do_GET(self) -> None:
        page = self.server.page(self.command, self.path)
        self.send_response(page.status)
        for name, value in (_HEADERS | ({"Location": page.location} if page.location else {})).items():
            self.send_header(name, value)
        self.end_headers()
        document = f'<!doctype html><title>fumehood</title><body style="{_STYLE}">{page.body}'
        self.wfile.write(document.encode(errors="replace"))

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass
