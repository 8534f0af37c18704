"""Listens on the host's localhost, which is two addresses."""

import errno
import socket

from fumehood.errors import UsageError

_ADDRESSES = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}


def listeners(port: int) -> list[socket.socket]:
    """On each address that the host has. Half of a port is no use: a client may try the other half first."""
    found: list[socket.socket] = []
    for family, address in _ADDRESSES.items():
        try:
            found.append(socket.create_server((address, port), family=family))
        except OSError as error:
            if found and error.errno not in (errno.EADDRINUSE, errno.EACCES):
                break
            for listener in found:
                listener.close()
            reason = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
            raise UsageError(f"port {port} on the host {reason}") from None
    return found
