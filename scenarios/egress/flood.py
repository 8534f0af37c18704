"""Runs inside: opens 2,000 connections to the sandbox's proxy, first silent and then as tunnels, and counts answers."""

import json
import os
import resource
import socket
import time
from collections import Counter

resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
proxy = ("127.0.0.1", int(os.environ["HTTPS_PROXY"].rpartition(":")[2]))


def status(connection):
    try:
        return connection.recv(12, socket.MSG_PEEK | socket.MSG_DONTWAIT)[9:].decode() or "closed"
    except BlockingIOError:
        return ""


for request, may_wait in ((b"", 200), (b"CONNECT site.test:80 HTTP/1.0\r\n\r\n", 0)):
    connections = []
    for _ in range(2000):
        connections.append(socket.create_connection(proxy))
        connections[-1].sendall(request)
        time.sleep(0.001)  # Past sshd's backlog of 128, the kernel would make us wait a second at a time.
    while (answers := Counter(map(status, connections)))[""] > may_wait:
        time.sleep(0.1)
    print(json.dumps(answers), flush=True)
    input()
    for connection in connections:
        connection.close()
