"""Takes the host's browser to an address, and brings an OAuth callback back."""

import os
import re
import shlex
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress

from fumehood import request
from fumehood.bridges import loopback, pages, urls
from fumehood.bridges.pages import Page, Site
from fumehood.context import Context
from fumehood.errors import FumehoodError, UsageError
from fumehood.keeper.service import Running

MOST_A_MINUTE, MOST_WAITING = 5, 5
# In a variable, as arguments show in the host's process list.
_DELIVER = """printf 'url=%s' "$CALLBACK" | curl -q -K- -gs --noproxy '*' -m 25 -o /dev/null -w '%{http_code}'"""


def _opener(context: Context, url: str) -> list[str]:
    env, programs, choices = context.env, context.programs, []
    with suppress(ValueError):
        choices = [words for entry in env.get("BROWSER", "").split(os.pathsep) if (words := shlex.split(entry))]
    if sys.platform == "darwin":
        choices.append(["open"])
    choices += [["wslview"]] * ("WSL_DISTRO_NAME" in env)
    choices += [["xdg-open"]] * bool(env.get("DISPLAY") or env.get("WAYLAND_DISPLAY"))
    for name, *words in choices:
        if program := programs.find(name):
            return [program, *(word for word in words if word != "%s"), url]
    raise FumehoodError("the host has no browser to open", "show the user the address")


class Visits:
    def __init__(self, running: Running) -> None:
        self._running = running
        self._recent: deque[float] = deque(maxlen=MOST_A_MINUTE)
        self._sites: list[Site] = []
        self._callbacks: dict[int, Site] = {}
        self._one_at_a_time = threading.Lock()

    def close(self) -> None:
        with self._one_at_a_time:
            while self._sites:
                self._sites.pop().close()

    def start(self, url: str, context: Context) -> str:
        """Returns what the asker is told."""
        _opener(context, urls.checked(url))
        with self._one_at_a_time:
            self._check_rate()
            if is_login := urls.is_login(url):
                self._await_callback(url)
            argv = _opener(context, url if is_login else self._ask_user(url))
        browser = context.programs.start(
            argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )
        threading.Thread(target=browser.wait, daemon=True).start()
        return "" if is_login else "fumehood: the user is being asked, in their browser, whether to open this\n"

    def _check_rate(self) -> None:
        now = time.monotonic()
        self._sites = [site for site in self._sites if site.is_open]
        if len(self._sites) >= MOST_WAITING or (len(self._recent) == MOST_A_MINUTE and now - self._recent[0] < 60):
            limits = f"at most {MOST_A_MINUTE} pages open in a minute, and at most {MOST_WAITING} wait for the user"
            raise UsageError(limits, "show the user the address")
        self._recent.append(now)

    def _ask_user(self, url: str) -> str:
        """The address of a page that asks. The session has the terminal, and could draw any question there."""
        path = f"/{os.urandom(16).hex()}"

        def respond(method: str, target: str) -> Page | None:
            if (method, target) == ("GET", path):
                return pages.question(str(self._running.plan.project), urls.host_of(url), url, path)
            if (method, target) == ("POST", f"{path}/no"):
                return pages.notice("Not opened. You can close this tab.")
            if (method, target) != ("POST", f"{path}/yes"):
                return None
            try:
                with self._one_at_a_time:
                    self._await_callback(url)
            except FumehoodError as error:
                return pages.notice(f"Not opened: {error.problem}. Try again.", 409)
            return Page(303, location=url, last=True)

        listener = socket.create_server(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        self._sites.append(Site([listener], respond))
        return address

    def _await_callback(self, url: str) -> None:
        if (callback := urls.callback_of(url)) is None or self._running.plan.network == "host":
            return

        def respond(method: str, target: str) -> Page | None:
            expected = (method, target.partition("?")[0]) == ("GET", callback.path) and re.fullmatch(r"[!-~]+", target)
            if not expected or urls.query_of(target).get("state") != callback.state:
                return None
            # Only the address goes in. The browser also sends the cookies of everything else on localhost.
            env = {"CALLBACK": f"http://localhost:{callback.port}{target}"}
            with suppress(FumehoodError):
                status = self._running.link.output(request.script(self._running.plan, ["sh", "-c", _DELIVER], env))
                if status.startswith(("2", "3")):
                    return pages.notice("The sandbox has the answer. Close this tab, and return to your terminal.")
            return pages.notice("The sandbox did not accept the answer. Your terminal may say why.", 502)

        if earlier := self._callbacks.pop(callback.port, None):  # A second try, at a fixed port.
            earlier.close()
        self._callbacks[callback.port] = site = Site(loopback.listeners(callback.port), respond)
        self._sites.append(site)
