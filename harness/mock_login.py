"""Stands in for the login service, whose refresh tokens work once. It runs in the lab's world, under a private CA."""

import json
import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from harness import lab
from harness.mock_api import Api

HOST = "platform.claude.com"
SCOPES = ["user:inference", "user:profile"]


class LoginServer(NamedTuple):
    flags: list[str]
    env: dict[str, str]
    log: Path

    @staticmethod
    def expired_login() -> dict:
        return {
            "claudeAiOauth": {"accessToken": "access-0", "refreshToken": "refresh-0", "expiresAt": 1, "scopes": SCOPES}
        }

    def refreshes(self) -> list[str]:
        return self.log.read_text().split()


@contextmanager
def login_server(dev):
    address = f"203.0.113.{20 + os.getpid() % 100}"
    key, certificate, log = dev.home / "login.key", dev.home / "login.pem", dev.write("refreshes", "")
    subject = ("-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST}")
    dev.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, *subject)
    lab.add_address("world", address)
    argv = [*lab.enter("world", lab.CHECKOUT), sys.executable, "-m", __name__, address, certificate, key, log]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield LoginServer(
                [f"--engine-arg=--add-host={HOST}:{address}"], {"NODE_EXTRA_CA_CERTS": str(certificate)}, log
            )
        finally:
            server.kill()


def _serve(address: str, certificate: str, key: str, log: str) -> None:
    lock, generation = threading.Lock(), [0]

    class Login(Api):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if not self.path.endswith("/oauth/token"):
                return self.do_GET()
            with lock, open(log, "a") as record:
                granted = json.loads(body)["refresh_token"] == f"refresh-{generation[0]}"
                generation[0] += granted
                print("granted" if granted else "spent", file=record)
            tokens = {"access_token": f"access-{generation[0]}", "refresh_token": f"refresh-{generation[0]}"}
            answer = tokens | {"expires_in": 3600, "scope": " ".join(SCOPES)} if granted else {"error": "invalid_grant"}
            return self.reply(200 if granted else 400, json.dumps(answer))

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer((address, 443), Login)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
