"""A company's network for builds: mirrors behind a login and a private CA, which only its proxy can reach.

`python -m harness.image_mirror FOLDER` serves FOLDER/files, and prints the proxy's port.
"""

import base64
import select
import socket
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

HOST = "mirror.test"  # No DNS server knows it.
MIRROR_LOGIN, PROXY_LOGIN = "builder:fake-mirror-secret", "builder:fake-proxy-secret"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def logged_in(self, header: str, login: str) -> bool:
        return self.headers.get(header) == f"Basic {base64.b64encode(login.encode()).decode()}"


class Mirror(Handler):
    def do_GET(self) -> None:
        if not self.logged_in("Authorization", MIRROR_LOGIN):
            return self.answer(401, WWW_Authenticate='Basic realm="mirror"')
        path = self.server.files / unquote(urlsplit(self.path).path).strip("/").replace("..", "")
        for index, kind in (("", "application/octet-stream"), ("index.html", "text/html"), ("index.json", "text/json")):
            if (path / index).is_file():
                return self.answer(200, (path / index).read_bytes(), Content_Type=kind)
        return self.answer(404)


class Proxy(Handler):
    def do_CONNECT(self) -> None:
        if not self.logged_in("Proxy-Authorization", PROXY_LOGIN):
            return self.answer(407, Proxy_Authenticate='Basic realm="proxy"')
        if self.path != f"{HOST}:443":
            return self.answer(403)
        self.close_connection = True
        with socket.create_connection(self.server.mirror) as mirror:
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            other = {mirror: self.connection, self.connection: mirror}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)
        return None


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.pem", folder / "server.key")
    mirror = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    mirror.socket, mirror.files = tls.wrap_socket(mirror.socket, server_side=True), folder / "files"
    threading.Thread(target=mirror.serve_forever, daemon=True).start()
    proxy = ThreadingHTTPServer(("", 0), Proxy)
    proxy.mirror = mirror.server_address
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    print(proxy.server_port, flush=True)
    sys.stdin.read()
