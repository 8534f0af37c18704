"""The host's browser. A script that notes each address stands in for it, and curl for what the user then does."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from harness import lab
from harness.bridges_desk import answers_when_idle, end, serve


class Browser:
    def __init__(self, dev):
        self._dev, self._log, self._seen = dev, dev.write("opened", ""), 0
        dev.env["BROWSER"] = str(dev.write("bin/browser", f'#!/bin/sh\necho "$1" >> {self._log}\n', 0o755))

    def opened(self):
        return self._log.read_text().splitlines()

    def next(self):
        lab.wait_until(lambda: len(self.opened()) > self._seen, "the browser opens", 45)
        self._seen += 1
        return self.opened()[self._seen - 1]

    def get(self, url, *options):
        assert urlsplit(url).hostname in ("localhost", "127.0.0.1")
        return self._dev.run("curl", "-si", *options, url, check=None).stdout


@pytest.fixture
def browser(dev):
    return Browser(dev)


def test_claude_codes_login_page_opens_unasked_and_the_callback_arrives_once(dev, browser):
    login = dev.terminal("fumehood", "--yes", "--", "auth", "login")
    url = urlsplit(browser.next())
    assert (url.hostname, url.path) == ("claude.com", "/cai/oauth/authorize")
    asked = dict(parse_qsl(url.query))
    callback, port = asked["redirect_uri"], urlsplit(asked["redirect_uri"]).port
    assert {line.split()[3] for line in dev.sh(f"ss -Htln sport = {port}").splitlines()} == {
        f"127.0.0.1:{port}",
        f"[::1]:{port}",
    }
    assert " 404 " in browser.get(f"{callback}?code=c&state=wrong")
    assert "<title>fumehood" in browser.get(f"{callback}?code=c&state={asked['state']}")
    login.expect("sign-in service")  # It took the code to the token server, which the lab does not have.
    assert dev.sh(f"ss -Htln sport = {port}") == ""


def test_an_mcp_server_logs_in_once_the_user_confirms(dev, browser):
    server, port = serve(dev, "oauth")
    flags = ("--yes", "--forward", str(port), "--")
    dev.fumehood(*flags, "mcp", "add", "--transport", "http", "tickets", f"http://localhost:{port}/mcp")
    dev.terminal("fumehood", *flags, "mcp", "login", "tickets")
    question = browser.next()
    assert f"Open localhost:{port}?" in browser.get(question)
    assert "The sandbox has the answer" in browser.get(f"{question}/yes", "--location", "--data", "")
    assert json.loads(server.stdout.readline())["code"] == "the-code"


def test_other_addresses_wait_for_the_user_and_are_limited(dev, browser):
    session = dev.session()
    for refused in ("file:///etc/passwd", "--help", "https://internet.test@nas.test/", "vscode://open"):
        assert not dev.works(f"xdg-open '{refused}'")
    dev.inside("xdg-open 'http://internet.test/<b>'; $BROWSER http://internet.test/second")
    first, second = sorted((browser.next(), browser.next()), key=lambda url: "second" in browser.get(url))
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\w{32}", first)
    assert "http://internet.test/&lt;b&gt;" in browser.get(first)
    assert "Location" not in browser.get(f"{first}/yes")
    assert "Location: http://internet.test/<b>" in browser.get(f"{first}/yes", "--data", "")
    assert "Not opened" in browser.get(f"{second}/no", "--data", "")
    assert browser.get(first) == browser.get(second) == ""

    said = dev.inside("for n in $(seq 12); do xdg-open http://internet.test/$n 2>&1 || true; done")
    assert "at most 5 pages" in said
    waiting = browser.next()
    assert "Open internet.test?" in browser.get(waiting)
    end(dev, session)
    assert not answers_when_idle(dev, "browser", b"[]\n")
    assert browser.get(waiting) == ""
    assert not any("internet.test" in url for url in browser.opened())


def test_it_can_be_switched_off_and_never_runs_a_browser_from_the_project(dev, browser):
    assert not dev.works("xdg-open http://internet.test/", "--no-host-browser")
    planted = dev.write(dev.project / "browser", "#!/bin/sh\n", 0o755)
    assert not dev.works("xdg-open http://internet.test/", env={"BROWSER": str(planted)})
    assert dev.works("xdg-open http://internet.test/")
