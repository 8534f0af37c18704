"""What answers on each side of the lab: an echo on two TCP ports and one UDP port, and the mock API."""

import socket
import socketserver
import threading
from http.server import ThreadingHTTPServer

from harness.mock_api import Api

ECHO_PORT, SECOND_PORT, API_PORT = 7000, 7001, 8080


class DualStack(ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 256

    def server_bind(self) -> None:
        socketserver.TCPServer.server_bind(self)  # HTTPServer's own would wait for a name lookup.


class Echo(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        while data := self.request.recv(65536):
            self.request.sendall(data)


def echo_datagrams() -> None:
    """Answer from whichever address was asked, or NAT drops the answer."""
    with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as server:
        server.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
        server.bind(("::", ECHO_PORT))
        while True:
            data, asked, _, peer = server.recvmsg(2048, 256)
            server.sendmsg([data], asked, 0, peer)


if __name__ == "__main__":
    for port, handler in ((ECHO_PORT, Echo), (SECOND_PORT, Echo), (API_PORT, Api)):
        threading.Thread(target=DualStack(("::", port), handler).serve_forever, daemon=True).start()
    echo_datagrams()
