"""The secrets that stay on the host, and their one way into a request: in the place of their own placeholder."""

import base64
import re
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from urllib.parse import unquote_plus

from fumehood import variables
from fumehood.egress.refusal import RefusedError
from fumehood.errors import FumehoodError, UsageError
from fumehood.settings.values import Destination
from fumehood.variables import Endpoint

Headers = list[tuple[bytes, bytes]]

REFRESH_SECONDS = 300
_LONGEST = 16 << 10
# A server may repeat any other header in its answer, so no other gets a secret.
_CREDENTIAL_HEADER = re.compile(
    rb"authorization|(x-)?(goog-|anthropic-)?api-?key|x-(auth|access|vault|amz-security)-token|(private|job|deploy)-token"
)
_CREDENTIAL_PARAMETER = re.compile(r"(access|private|job|oauth)[_-]token|(x-)?api[_-]?key|client_secret")
_SCHEME = re.compile(rb"((?:[A-Za-z-]{1,20} +)?)(\S+)")
# Some servers take a token in either half of a Basic login, so the half that is not ours must be too short for one.
_USER_NAME = re.compile(rb"[\w.+-]{0,24}|[\w.+-]{1,64}@[\w.-]{1,64}")
_NO_PASSWORD = (b"", b"x", b"X", b"x-oauth-basic")


def checked(name: str, value: str) -> bytes:
    if not re.fullmatch(r"[!-~][ -~]*", value := value.strip()) or len(value) > _LONGEST:
        problem = f"the secret {name} cannot go in an HTTP header"
        raise UsageError(problem, f"it must be one line of ASCII, of up to {_LONGEST >> 10} KiB")
    return value.encode()


class _Held:
    def __init__(self, name: str, value: bytes, to: frozenset[Endpoint], renew: Callable[[], str] | None) -> None:
        self.name, self.value, self.to, self._renew = name, value, to, renew
        self._since = time.time()
        self._renewing = threading.Lock()

    def current(self) -> bytes:
        """A command's token may expire. If the command now fails, the old value may still serve."""
        with self._renewing:
            if self._renew and time.time() - self._since > REFRESH_SECONDS:
                with suppress(FumehoodError):
                    self.value = checked(self.name, self._renew())
                self._since = time.time()
            return self.value


class Vault:
    def __init__(self) -> None:
        self._held: dict[bytes, _Held] = {}  # By placeholder. Replaced, never changed: other threads read it.

    def hold(self, name: str, value: str, to: Iterable[Endpoint], renew: Callable[[], str] | None = None) -> str:
        """Returns the placeholder. Each value has its own, so a session keeps the key that it was started with."""
        new = _Held(name, checked(name, value), frozenset(to), renew)
        namesakes = {placeholder: held for placeholder, held in self._held.items() if held.name == name}
        same = (placeholder for placeholder, held in namesakes.items() if (held.value, held.to) == (new.value, new.to))
        placeholder = next(same, f"{name}-{len(namesakes) + 1}-{variables.PLACEHOLDER_ENDING}".encode())
        self._held = self._held | {placeholder: new}
        return placeholder.decode()

    def empty(self) -> None:
        self._held = {}

    def guarding(self, target: Destination) -> Endpoint | None:
        """How a secret goes there, if one does."""
        return next((end for held in self._held.values() for end in held.to if end.place == target), None)

    def _real(self, placeholder: bytes, endpoint: Endpoint) -> bytes | None:
        held = self._held.get(placeholder)
        return held.current() if held and endpoint in held.to else None

    def _basic(self, encoded: bytes, endpoint: Endpoint) -> bytes | None:
        with suppress(ValueError):
            user, _, password = base64.b64decode(encoded, validate=True).partition(b":")
            if _USER_NAME.fullmatch(user) and (real := self._real(password, endpoint)):
                return base64.b64encode(user + b":" + real)
            if password in _NO_PASSWORD and (real := self._real(user, endpoint)):
                return base64.b64encode(real + b":" + password)
        return None

    def _credential(self, value: bytes, endpoint: Endpoint) -> bytes:
        if match := _SCHEME.fullmatch(value):
            scheme, token = match.groups()
            if real := (self._basic if scheme.strip().lower() == b"basic" else self._real)(token, endpoint):
                return scheme + real
        raise self._foreign(endpoint)

    def _foreign(self, endpoint: Endpoint) -> RefusedError:
        ours = sorted({held.name for held in self._held.values() if endpoint in held.to})
        why = f"{endpoint.place} takes no credential from this sandbox but ${' or $'.join(ours)}"
        return RefusedError(403, why, f"restart without {' and '.join(ours)}, if another login is wanted")

    def signed(self, endpoint: Endpoint, method: bytes, path: bytes, headers: Headers) -> Headers:
        """The headers with real values for placeholders. Any other credential could be a stranger's, and is refused."""
        if method.upper() in (b"TRACE", b"TRACK"):
            raise RefusedError(403, f"TRACE would have {endpoint.place} repeat the secret")
        for parameter in re.split(r"[&;]", path.partition(b"?")[2].decode("latin-1")):
            name = unquote_plus(parameter.partition("=")[0]).lower()
            if _CREDENTIAL_PARAMETER.fullmatch(name) or (
                name == "key" and endpoint.place.host.endswith(".googleapis.com")
            ):
                raise self._foreign(endpoint)
        signed = []
        for header, value in headers:
            kind = header.lower().replace(b"_", b"-")
            if kind != b"cookie":  # Clients send these unasked, so they are dropped and not refused.
                is_credential = value and _CREDENTIAL_HEADER.fullmatch(kind)
                signed.append((header, self._credential(value, endpoint) if is_credential else value))
        return signed
