"""The proxy's answer when it does not carry a request."""


class RefusedError(Exception):
    """Why, and what the user could do about it. Both are ours: plain ASCII on one line, with no secret."""

    def __init__(self, status: int, why: str, remedy: str = "") -> None:
        super().__init__(f"{why}. Ask the user to {remedy}." if remedy else f"{why}.")
        self.status = status
        self.why = why

    @property
    def verdict(self) -> str:
        return "failed" if self.status == 502 else "blocked"

    def response(self, *, with_body: bool = True) -> bytes:
        """Of a refused CONNECT most clients show only the status line, so that says it all too."""
        text = f"fumehood: {self}".encode("ascii", "replace")
        head = b"HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n"
        challenge = b'Proxy-Authenticate: Basic realm="fumehood"\r\n' if self.status == 407 else b""
        return head % (self.status, text, len(text) + 1) + challenge + b"\r\n" + (text + b"\n") * with_body
