"""Reads the first bytes in a tunnel, to learn which server the client really asks for. OpenSSL does the parsing."""

import re
import ssl
from contextlib import suppress
from typing import Any, Literal

from fumehood.egress.authority import names_host

TLS_HANDSHAKE = b"\x16"
_WEB_PORTS = (80, 443)
_HTTP = re.compile(rb"\s*[A-Za-z-]+\s+(/|\*|https?:)", re.I)
_PERHAPS_HTTP = re.compile(rb"\s*([A-Za-z-]+( +(h|ht|htt|https?)?)?)?", re.I)

Opening = Literal["incomplete", "http", "pass", "other name"]


def _note_name(handshake: Any, name: str | None, context: object) -> int:
    handshake.asked.append(name)
    return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE


_READER = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
_READER.sni_callback = _note_name


def _hello(data: bytes, host: str) -> Opening:
    incoming = ssl.MemoryBIO()
    incoming.write(data)
    handshake: Any = _READER.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True)
    handshake.asked = []
    with suppress(ssl.SSLError):
        try:
            handshake.do_handshake()
        except ssl.SSLWantReadError:
            return "incomplete"
    return "pass" if handshake.asked and names_host(handshake.asked[0], host) else "other name"


def judge(data: bytes, host: str, port: int | None) -> Opening:
    """Only TLS and HTTP can name another server. On the web's ports, whatever is not TLS or SSH must be HTTP."""
    if data.startswith(TLS_HANDSHAKE):
        return _hello(data, host)
    if data.startswith(b"SSH-2.0-"):
        return "pass"
    if b"SSH-2.0-".startswith(data) or _PERHAPS_HTTP.fullmatch(data):
        return "incomplete"
    return "http" if port in _WEB_PORTS or _HTTP.match(data) else "pass"
