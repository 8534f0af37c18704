"""What the bridges lead to: servers, a browser and an IDE, each run as a program in the lab.

Each prints its port when it is ready, and then one line of JSON for each thing that happens to it.
"""

import itertools
import json
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

IDE_TOKEN = "the-ides-own-token"
IDE_TOOLS = ("getDiagnostics", "openDiff", "close_tab", "closeAllDiffTabs", "openFile", "executeCode")


def report(event) -> None:
    print(json.dumps(event), flush=True)


class _Summary(socketserver.StreamRequestHandler):
    """Answers only when the client has finished sending, which needs a half-close."""

    def handle(self) -> None:
        size = 0
        while data := self.request.recv(1 << 18):
            size += len(data)
        self.request.sendall(b"got %d\n" % size)


def counter(address="127.0.0.1", port="0") -> None:
    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        request_queue_size = 512
        allow_reuse_address = True

    with Server((address, int(port)), _Summary) as server:
        report(server.server_address[1])
        server.serve_forever()


def _serve_websocket(converse, port=0, **options) -> None:
    from websockets.sync.server import serve

    with serve(converse, "127.0.0.1", port, **options) as server:
        report(server.socket.getsockname()[1])
        server.serve_forever()


def websocket_echo() -> None:
    _serve_websocket(lambda client: [client.send(message) for message in client])


def _ide_result(request: dict, files: tuple[str, ...]) -> dict:
    def said(*texts):
        return {"content": [{"type": "text", "text": text} for text in texts]}

    params = request.get("params", {})
    if request["method"] == "initialize":
        about = {"serverInfo": {"name": "mock", "version": "1"}, "capabilities": {"tools": {}}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if request["method"] == "tools/list":
        return {"tools": [{"name": name, "description": name, "inputSchema": {"type": "object"}} for name in IDE_TOOLS]}
    if params.get("name") == "getDiagnostics":
        return said(json.dumps([{"uri": f"file://{path}", "diagnostics": []} for path in files]))
    if params.get("name") == "openDiff":
        return said("FILE_SAVED", params["arguments"]["new_file_contents"] + "touched up in the IDE\n")
    return said("done")


def ide(*files: str) -> None:
    """Speaks the plugins' protocol. It has diagnostics for each file, and keeps selecting text in each."""
    from websockets.exceptions import ConnectionClosed

    def select(client) -> None:
        ends = {"start": {"line": 0, "character": 0}, "end": {"line": 2, "character": 3}}
        with suppress(ConnectionClosed):
            for path in itertools.cycle(files):
                params = {"text": f"selected in {path}", "filePath": path, "selection": ends}
                client.send(json.dumps({"jsonrpc": "2.0", "method": "selection_changed", "params": params}))
                time.sleep(0.2)

    def converse(client) -> None:
        if client.request.headers.get("X-Claude-Code-Ide-Authorization") != IDE_TOKEN:
            return client.close(1008, "Unauthorized")
        for request in map(json.loads, client):
            report(request)
            if request["method"] == "tools/list":
                threading.Thread(target=select, args=(client,), daemon=True).start()
            if "id" in request:
                client.send(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": _ide_result(request, files)}))
        return None

    _serve_websocket(converse, subprotocols=["mcp"])


class _OAuthServer(BaseHTTPRequestHandler):
    """An MCP server that wants a login, and grants each one."""

    def reply(self, status, body=None, **headers) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self) -> None:
        base, url = f"http://{self.headers['Host']}", urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": f"{base}/mcp", "authorization_servers": [base]})
        elif url.path.startswith("/.well-known/oauth-authorization-server"):
            endpoints = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")}
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.reply(200, {"issuer": base, **endpoints, **supported})
        elif url.path == "/authorization":
            asked = dict(parse_qsl(url.query))
            answer = urlencode({"code": "the-code", "state": asked["state"]})
            self.reply(302, Location=f"{asked['redirect_uri']}?{answer}")
        else:
            self.reply(401 if url.path == "/mcp" else 404)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.path == "/registration":
            self.reply(201, json.loads(body) | {"client_id": "the-client"})
        elif self.path == "/token":
            report(dict(parse_qsl(body)))
            self.reply(200, {"access_token": "the-token", "token_type": "Bearer", "expires_in": 3600})
        else:
            self.reply(401)

    def log_message(self, *args) -> None:
        pass


def oauth() -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), _OAuthServer) as server:
        report(server.server_address[1])
        server.serve_forever()


def crowd(port: str, count: str) -> None:
    """Has this many connections to a `counter` open at once, and reports how many were answered rightly."""
    connections = [socket.create_connection(("localhost", int(port)), 60) for _ in range(int(count))]
    for index, connection in enumerate(connections):
        connection.sendall(b"x" * index)
    for connection in connections:
        connection.shutdown(socket.SHUT_WR)
    report(sum(one.makefile("rb").read() == b"got %d\n" % index for index, one in enumerate(connections)))


def flood(port: str, mebibytes: str) -> None:
    """Sends this much to a `counter`, and reports the seconds taken."""
    with socket.create_connection(("127.0.0.1", int(port))) as connection:
        block, start = bytes(1 << 20), time.perf_counter()
        for _ in range(int(mebibytes)):
            connection.sendall(block)
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == b"got %d\n" % (int(mebibytes) << 20)
        report(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
