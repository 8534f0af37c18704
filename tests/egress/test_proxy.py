"""The whole proxy, between Unix sockets: names and addresses are stood in for, so no packet is sent."""

import hashlib
import http.client
import socket
import socketserver
import ssl
import threading
import time
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fumehood.egress import dial, names, opening, seats, traffic
from fumehood.egress import proxy as module
from fumehood.egress.authority import Authority, Roots
from fumehood.egress.policy import Policy
from fumehood.egress.proxy import Proxy
from fumehood.variables import Endpoint
from harness import egress_site, lab, servers

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
PUBLIC = "203.0.113.9"
fuzzing = settings(derandomize=True, deadline=None, max_examples=400, suppress_health_check=list(HealthCheck))


class Greeter(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(b"220 ready\r\n")


class Stalling(socketserver.BaseRequestHandler):
    """Sends one event, and then waits for the client to go."""

    def handle(self):
        self.request.recv(4096)
        self.request.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n")
        self.request.recv(1)
        (self.server.folder / "hung up").touch()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    egress_site.make_authority(folder)
    handlers = {80: egress_site.Site, 443: egress_site.Site, 7: servers.Echo, 25: Greeter, 81: Stalling}
    tls = egress_site.any_name(folder)
    started = [
        egress_site.Server(f"{folder}/{port}", handler, folder, tls if port == 443 else None)
        for port, handler in handlers.items()
    ]
    yield folder
    for server in started:
        server.shutdown()


def unix(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    connection.settimeout(30)
    return connection


class Rig:
    def __init__(self, folder, monkeypatch):
        self.folder, self.resolved, self.dialled, self.addresses = folder, [], [], [PUBLIC]
        monkeypatch.setattr(dial, "_resolve", lambda place: self.resolved.append(place.host) or self.addresses)
        monkeypatch.setattr(dial, "_connect", lambda to, port: self.dialled.append(to) or unix(folder / str(port)))
        (folder / "requests").unlink(missing_ok=True)
        roots, authority = Roots(), Authority()
        roots.use(folder / "ca.pem")
        rules = map(names.rule, ["site.test", "api.test", egress_site.UNTRUSTED])
        self.proxy = Proxy(Policy("allowlist", rules), roots, lambda host: authority.server(host, folder))
        self.key = self.proxy.vault.hold(
            "KEY", "s3cret", map(Endpoint.of, ["https://api.test", f"https://{egress_site.UNTRUSTED}"])
        )
        self.proxy.is_open = True
        self.proxy.listen(folder / "proxy")
        self.trust = ssl.create_default_context(cadata=authority.pem.decode() + (folder / "ca.pem").read_text())
        self.trust.verify_flags |= ssl.VERIFY_X509_STRICT

    def send(self, data):
        connection = unix(self.folder / "proxy")
        connection.sendall(data.encode() if isinstance(data, str) else data)
        return connection

    def ask(self, data):
        with self.send(data) as connection:
            return connection.makefile("rb").read().decode()

    def tunnel(self, target):
        connection = self.send(f"CONNECT {target} HTTP/1.0\r\n\r\n")
        assert connection.recv(26) == b"HTTP/1.1 200 Connected\r\n\r\n"
        return connection

    def https(self, host, name=None):
        client = http.client.HTTPConnection(host)
        client.sock = self.trust.wrap_socket(self.tunnel(f"{host}:443"), server_hostname=name or host)
        return client

    def seen(self):
        return egress_site.requests(self.folder)


@pytest.fixture
def rig(folder, monkeypatch):
    return Rig(folder, monkeypatch)


def get(client, path="/hello", method="GET", body=None, **headers):
    client.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    answer = client.getresponse()
    return answer.status, answer.read().decode()


def test_an_unlisted_name_never_reaches_the_resolver(rig):
    for request in ("CONNECT data.evil.test:443", "GET http://data.evil.test/", "GET https://site.test.evil.test/"):
        assert rig.ask(f"{request} HTTP/1.0\r\n\r\n").startswith("HTTP/1.1 403 fumehood: ")
    assert rig.ask("GET http://site.test@evil.test/ HTTP/1.0\r\n\r\n").startswith("HTTP/1.1 400")
    assert rig.ask("GET http://site.test/hello HTTP/1.0\r\n\r\n").endswith("hello\n")
    assert rig.resolved == ["site.test"]


def test_each_connection_is_resolved_once_and_only_checked_addresses_are_dialled(rig):
    rig.addresses = ["10.0.0.1", "127.0.0.1", PUBLIC, "64:ff9b::a00:1"]
    rig.tunnel("site.test:443").close()
    rig.addresses = ["10.0.0.1"]
    assert "fumehood allow 10.0.0.1:443" in rig.ask("CONNECT site.test:443 HTTP/1.0\r\n\r\n")
    assert (rig.resolved, rig.dialled) == (["site.test"] * 2, [[PUBLIC]])


def test_every_request_on_a_connection_is_checked_and_bodies_are_unchanged(rig):
    client, body = rig.https("api.test"), bytes(range(256)) * 20000
    for how in ({"body": body}, {"body": iter([body[:7], body[7:]])}, {"body": body, "Expect": "100-continue"}):
        assert get(client, "/digest", "POST", X_Api_Key=rig.key, **how) == (200, hashlib.sha256(body).hexdigest())
    assert get(client, "/zeros/3") == (200, "\0" * (3 << 20))
    assert get(client, method="HEAD") == (200, "")
    client.request("GET", "/hello", headers={"Upgrade": "h2c", "Cookie": "theirs"})
    answer = client.getresponse()
    assert answer.getheader("Set-Cookie") is None
    answer.read()
    assert get(client, X_Api_Key="theirs")[0] == 403
    assert [seen.get("x-api-key") for seen in rig.seen()] == ["s3cret"] * 3 + [None] * 3
    assert not {"upgrade", "cookie"} & rig.seen()[-1].keys()
    assert len(rig.dialled) == 1


def test_the_secret_goes_to_no_other_server_and_never_in_the_clear(rig):
    assert get(rig.https("api.test"), X_Api_Key=rig.key, Host="site.test")[0] == 403
    assert get(rig.https("api.test"), "https://site.test/hello", X_Api_Key=rig.key)[0] == 403
    assert "must be asked in HTTPS" in rig.ask(f"GET http://api.test:443/ HTTP/1.0\r\nX-Api-Key: {rig.key}\r\n\r\n")
    status, text = get(rig.https(egress_site.UNTRUSTED), X_Api_Key=rig.key)
    assert (status, "certificate" in text) == (502, True)
    for host in ("api.test", "site.test"):
        with pytest.raises(ssl.SSLError, match=r"ALERT|UNRECOGNIZED"):
            rig.https(host, "other.test")
        lab.wait_until(lambda host=host: f"does not name {host}" in rig.ask("GET / HTTP/1.0\r\n\r\n"), "it is logged")
    assert rig.seen() == []
    rig.ask(f"GET http://api.test/hello HTTP/1.0\r\nX-Api-Key: {rig.key}\r\n\r\n")
    assert rig.seen()[0]["x-api-key"] == rig.key


def test_answers_stream_and_a_hang_up_is_passed_on(rig):
    with rig.send("GET http://site.test:81/ HTTP/1.0\r\n\r\n") as client, client.makefile("rb") as lines:
        assert b"first\n" in lines
    lab.wait_until((rig.folder / "hung up").exists, "the server sees the hang-up")


def test_a_websocket_passes(rig):
    client = rig.https("api.test").sock
    client.sendall(b"GET /socket HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
    assert client.recv(4096).startswith(b"HTTP/1.1 101")
    client.sendall(b"frame\n")
    assert client.recv(4096) == b"FRAME\n"


def test_other_protocols_pass_both_ways_at_once_and_may_half_close(rig):
    assert rig.tunnel("site.test:25").recv(64) == b"220 ready\r\n"
    client, data = rig.tunnel("site.test:7"), bytes(range(256)) * 40000
    threading.Thread(target=lambda: (client.sendall(data), client.shutdown(socket.SHUT_WR))).start()
    assert client.makefile("rb").read() == data
    assert (rig.proxy.traffic.rows()[-1]["sent"], rig.proxy.traffic.rows()[-1]["received"]) == (len(data), len(data))


def test_oversized_and_slow_requests_are_told_so(rig, monkeypatch):
    assert rig.ask(f"GET http://site.test/ HTTP/1.0\r\nX: {'x' * 150_000}\r\n\r\n").startswith("HTTP/1.1 431")
    monkeypatch.setattr(module, "HEAD_SECONDS", 0.1)
    with rig.send("GET http://site.test/ HTTP/1.0\r\nX: ") as client:
        with suppress(OSError):
            while not rig.proxy.traffic.events(1):
                client.send(b"x")
                time.sleep(0.01)
        assert client.recv(64).startswith(b"HTTP/1.1 408")


def test_idle_connections_give_way_and_busy_ones_do_not(rig, monkeypatch):
    monkeypatch.setattr(seats, "MOST_CONNECTIONS", 2)
    idle, first = unix(rig.folder / "proxy"), rig.send("CONNECT site.test:25 HTTP/1.0\r\n\r\n")
    assert b"220 ready\r\n" in first.makefile("rb")
    second = rig.send("CONNECT site.test:25 HTTP/1.0\r\n\r\n")
    assert b"220 ready\r\n" in second.makefile("rb")
    assert idle.recv(64).startswith(b"HTTP/1.1 503")
    assert unix(rig.folder / "proxy").recv(64).startswith(b"HTTP/1.1 503")


def test_the_log_is_bounded():
    log = traffic.Traffic()
    for number in range(5000):
        log.note(names.place(f"h{number}.test:443"), "blocked", "why")
    assert len(log.rows()) == len(log.newly_blocked()) == traffic.MOST_ROWS + 1
    assert sum(row["count"] for row in log.rows()) == 5000
    assert len(log.events()) == traffic.MOST_EVENTS


def hello(name):
    outgoing = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


@fuzzing
@given(st.sampled_from(["site.test", "evil.test"]), st.integers(1, 300))
def test_a_hello_is_judged_alike_however_it_is_cut(name, size):
    body = hello(name)[5:]
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    data = b"".join(b"\x16\x03\x01" + len(piece).to_bytes(2) + piece for piece in pieces)
    assert opening.judge(data[:size], "site.test", 443) == "incomplete"
    assert opening.judge(data, "site.test", 443) == ("pass" if name == "site.test" else "other name")


def test_no_start_of_an_http_request_passes_unread():
    for request in (b"GET / HTTP/1.1", b"\r\nget  HTTP://evil.test/"):
        assert {opening.judge(request[:size], "site.test", 8080) for size in range(len(request))} == {
            "incomplete",
            "http",
        }


_PIECES = [
    *(
        b"GET http://site.test/hello HTTP/1.1\r\n",
        b"POST https://api.test/digest HTTP/1.1\r\n",
        b"GET /hello HTTP/1.1\r\n",
    ),
    *(
        b"CONNECT site.test:80 HTTP/1.0\r\n\r\n",
        b"CONNECT site.test:443 HTTP/1.0\r\n\r\n",
        b"GET http://",
        b" HTTP/1.0\r\n",
    ),
    *(b"Host: site.test\r\n", b"Host: api.test\r\n", b"Host: evil.test\r\n", b"evil.test", b"X-Api-Key: theirs\r\n"),
    *(b"Content-Length: 5\r\n", b"Transfer-Encoding: chunked\r\n", b"0\r\n\r\n", b"\r\n", b"\r\n", b"\x16\x03\x01"),
]


@fuzzing
@given(st.lists(st.sampled_from(_PIECES) | st.binary(max_size=6), max_size=9))
def test_any_bytes_end_cleanly_and_reach_no_unlisted_host(rig, pieces):
    with rig.send(b"".join(pieces)) as client, suppress(ConnectionError):
        client.shutdown(socket.SHUT_WR)
        assert b"s3cret" not in client.makefile("rb").read()
    assert set(rig.resolved) <= {"site.test", "api.test"}
    assert all(seen["host"].partition(":")[0] in ("site.test", "api.test") for seen in rig.seen())
