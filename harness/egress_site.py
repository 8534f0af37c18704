"""Stands in for every web site, for the API and for a company's proxy, and writes down what it was sent.

`python -m harness.egress_site FOLDER ADDRESS...` serves at those addresses until its stdin closes.
"""

import base64
import hashlib
import json
import os
import select
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import time
import zlib
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness import mock_api

PROXY_PORT, PROXY_LOGIN = 3128, "dev:fake p@ss"
GIT_TOKEN = "ghp_fake0123456789abcdefghijklmnopqrstuv"
UNTRUSTED = "untrusted.test"  # Its certificate is self-signed.


def basic(login: str) -> str:
    return f"Basic {base64.b64encode(login.encode()).decode()}"


def certificate(folder: Path, name: str, *options: str) -> None:
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    subprocess.run([*new, *files, *options], cwd=folder, check=True, capture_output=True)


def make_authority(folder: Path) -> None:
    certificate(folder, "ca", "-addext", "keyUsage=keyCertSign")


def any_name(folder: Path) -> ssl.SSLContext:
    """Answers to whatever name it is asked for, as a CDN does."""
    making = threading.Lock()

    @cache
    def context_for(name: str) -> ssl.SSLContext:
        signed = [] if name == UNTRUSTED else ["-CA", "ca.pem", "-CAkey", "ca.key"]
        certificate(
            folder, name, *signed, "-addext", f"subjectAltName=DNS:{name}", "-addext", "basicConstraints=CA:FALSE"
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / f"{name}.pem", folder / f"{name}.key")
        return context

    def choose(connection, name, _):
        with making:
            connection.context = context_for(name or "nameless.test")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = choose
    return context


def _bedrock_frame(event: dict) -> bytes:
    fields = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    head = b"".join(
        bytes([len(k)]) + k.encode() + struct.pack(">BH", 7, len(v)) + v.encode() for k, v in fields.items()
    )
    body = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", len(head) + len(body) + 16, len(head))
    frame += struct.pack(">I", zlib.crc32(frame)) + head + body
    return frame + struct.pack(">I", zlib.crc32(frame))


class Site(mock_api.Api):
    def setup(self) -> None:
        if self.server.tls:
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        self.disable_nagle_algorithm = self.request.family != socket.AF_UNIX
        super().setup()

    def note(self) -> None:
        entry = {name.lower(): value for name, value in self.headers.items()}
        with open(self.server.folder / "requests", "a") as log:
            log.write(json.dumps(entry | {"method": self.command, "path": self.path}) + "\n")

    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b"")
        return b"".join(chunks)

    def do_GET(self) -> None:
        self.note()
        url, body = urlsplit(self.path), self.body()
        match url.path.strip("/").split("/"):
            case ["hello"]:
                self.answer(200, b"hello\n", Set_Cookie="session=1")
            case ["digest"]:
                self.answer(200, hashlib.sha256(body).hexdigest().encode())
            case ["redirect"]:
                self.answer(307, Location=url.query)
            case ["user"]:
                self.answer(200, b'{"login": "dev"}', Content_Type="application/json")
            case ["zeros", megabytes]:
                self.answer(200, Content_Length=str(int(megabytes) << 20))
                for block in [bytes(1 << 20)] * int(megabytes):
                    self.wfile.write(block)
            case ["tokens", count, pause]:
                self.tokens(int(count), float(pause))
            case ["socket"]:
                self.answer(101, Connection="Upgrade", Upgrade=self.headers["Upgrade"])
                self.wfile.write(self.rfile.readline().upper())
                self.close_connection = True
            case ["repo.git", *_]:
                self.git(url, body)
            case [*_, last] if body and (last in ("messages", "invoke-with-response-stream") or "awPredict" in last):
                del self.headers["X-Api-Key"], self.headers["Authorization"]  # The mock would repeat them.
                self.converse({"model": "cloud", "stream": "stream" in last} | json.loads(body))
            case _:
                self.file(unquote(url.path).strip("/").replace("..", ""))

    do_POST = do_HEAD = do_TRACE = do_GET

    def reply(self, status: int, body: str, kind: str = "application/json") -> None:
        if not self.path.endswith("invoke-with-response-stream"):
            return super().reply(status, body, kind)
        events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith("data: ")]
        return self.answer(
            200, b"".join(map(_bedrock_frame, events)), Content_Type="application/vnd.amazon.eventstream"
        )

    def tokens(self, count: int, pause: float) -> None:
        """Each line is the time at which it was sent."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for _ in range(count):
            line = b"%f\n" % time.time()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            time.sleep(pause)
        self.wfile.write(b"0\r\n\r\n")

    def file(self, path: str) -> None:
        files = self.server.folder / "files"
        kinds = {"": "application/octet-stream", "index.html": "text/html", "index.json": "application/json"}
        for place in (files / path, files / "npm" / path, files / "crates" / path):
            for index, kind in kinds.items():
                if (place / index).is_file():
                    return self.answer(200, (place / index).read_bytes(), Content_Type=kind)
        return self.answer(404)

    def git(self, url, body: bytes) -> None:
        if self.headers.get("Authorization") != basic(f"x-access-token:{GIT_TOKEN}"):
            return self.answer(401, WWW_Authenticate='Basic realm="git"')
        env = {"GIT_PROJECT_ROOT": str(self.server.folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "dev"}
        env |= {"PATH_INFO": url.path, "QUERY_STRING": url.query, "REQUEST_METHOD": self.command}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "PATH": os.defpath}
        head, _, content = subprocess.check_output(["git", "http-backend"], env=env, input=body).partition(b"\r\n\r\n")
        return self.answer(200, content, **dict(line.split(": ", 1) for line in head.decode().splitlines()))


class CompanyProxy(Site):
    """It wants a password, and takes every name to the site."""

    def logged_in(self) -> bool:
        if not (known := self.headers.get("Proxy-Authorization") == basic(PROXY_LOGIN)):
            self.answer(407, Proxy_Authenticate='Basic realm="company"')
        return known

    def do_GET(self) -> None:
        if self.logged_in():
            super().do_GET()

    def do_CONNECT(self) -> None:
        self.close_connection = True
        if self.logged_in():
            self.note()
            with socket.create_connection((self.server.server_address[0], int(self.path.rpartition(":")[2]))) as site:
                self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                other = {site: self.connection, self.connection: site}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)


class Ssh(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        config = self.server.folder / "sshd_config"
        subprocess.run(["/usr/sbin/sshd", "-i", "-f", config], stdin=self.request, stdout=self.request)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 1024

    def __init__(self, address, handler, folder: Path, tls: ssl.SSLContext | None = None):
        unix = isinstance(address, str)
        self.address_family = socket.AF_UNIX if unix else socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.folder, self.tls = folder, tls
        super().__init__(address, handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address) -> None:
        if not isinstance(sys.exception(), OSError):  # Clients hang up, and refuse certificates.
            super().handle_error(request, client_address)


def requests(folder: Path, **wanted: str) -> list[dict]:
    log = folder / "requests"
    entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
    return [entry for entry in entries if wanted.items() <= entry.items()]


if __name__ == "__main__":
    folder, tls = Path(sys.argv[1]), any_name(Path(sys.argv[1]))
    for address in sys.argv[2:]:
        for port, handler in ((80, Site), (443, Site), (22, Ssh), (PROXY_PORT, CompanyProxy)):
            Server((address, port), handler, folder, tls if port == 443 else None)
    print("up", flush=True)
    sys.stdin.read()
