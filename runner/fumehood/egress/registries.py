"""The package registries that an allowlist includes.

The image's own clients are asked, in a fresh container: in the sandbox, the agent could set them to name any host.
"""

import json
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import h11

from fumehood import store, variables
from fumehood.dirs import digest
from fumehood.egress.dial import Dialler
from fumehood.egress.refusal import RefusedError
from fumehood.egress.wire import Peer
from fumehood.errors import FumehoodError
from fumehood.keeper.service import Running
from fumehood.settings.values import Destination

_ASK_CLIENTS = Path(__file__).with_name("registries.sh")
_ASKING_SECONDS = 60
_URL = re.compile(r"https?://[^\s,|'\"`()<>]+")
_MIRROR_VARIABLE = re.compile(
    r"npm_config_registry|(pip|uv)_(extra_)?index_url|uv_(default_)?index|goproxy|cargo_registries_\w+_index|jsr_url",
    re.I,
)


def _places(text: str) -> set[Destination]:
    found = set()
    for url in _URL.findall(text):
        with suppress(ValueError):
            found.add(variables.Endpoint.of(url).place)
    return found


def mirrors(env: Mapping[str, str]) -> set[Destination]:
    """Those that the user gives a session with --env."""
    return _places(" ".join(value for name, value in env.items() if _MIRROR_VARIABLE.fullmatch(name)))


class Registries:
    def __init__(self, running: Running, dialler: Dialler) -> None:
        self._running = running
        self._dialler = dialler
        self._one_at_a_time = threading.RLock()
        self._known: set[Destination] | None = None
        self._crate_indexes: dict[Destination, str] = {}
        self.problem = ""

    def _ask_clients(self) -> str:
        engine, script = self._running.engine, _ASK_CLIENTS.read_text()
        image = engine.run("container", "inspect", "--format={{.Image}}", self._running.name).stdout.strip()
        record = self._running.plan.dirs.cache / "registries" / f"{digest(image, script)}.json"
        if not (said := store.load(record).get("said")):
            confined = ("--rm", "--pull=never", "--network=none", "--cap-drop=ALL", "--entrypoint=sh")
            said = engine.run("run", *confined, self._running.plan.image, "-c", script, timeout=_ASKING_SECONDS).stdout
            said = re.sub(r"//[^/\s]*@", "//", said)  # Without a mirror's password.
            store.save(record, {"said": said}, durable=False)
        return str(said)

    def load(self) -> set[Destination]:
        with self._one_at_a_time:
            if self._known is None:
                try:
                    said, self.problem = self._ask_clients(), ""
                except FumehoodError as error:
                    said, self.problem = "", f"the image's package registries are not allowed: {error.problem}"
                indexes = [url for url in _URL.findall(said) if url.endswith("/config.json")]
                self._crate_indexes = {place: url for url in indexes for place in _places(url)}
                self._known = _places(said)
            return self._known

    def includes(self, target: Destination) -> bool:
        known = self.load()
        if url := self._crate_indexes.pop(target, None):
            try:
                known |= self._crate_downloads(url)
            except (RefusedError, OSError, h11.ProtocolError, ValueError, LookupError, TypeError):
                self._crate_indexes[target] = url  # The client will meet the same fault, and report it.
        return target in known

    def _crate_downloads(self, url: str) -> set[Destination]:
        """Cargo knows only its index, which says where the crates are."""
        endpoint = variables.Endpoint.of(url)
        connection, _, proxy = self._dialler.http(endpoint.place, tls=endpoint.tls)
        with connection:
            index, body = Peer(connection, h11.CLIENT), b""
            _, _, host, path = url.split("/", 3)
            headers = [(b"Host", host.encode()), (b"User-Agent", b"fumehood"), *(proxy.headers if proxy else [])]
            index.send(
                h11.Request(method="GET", target=url if proxy else f"/{path}", headers=headers), h11.EndOfMessage()
            )
            while not isinstance(event := index.receive(_ASKING_SECONDS), h11.EndOfMessage) and len(body) < 1 << 16:
                body += event.data if isinstance(event, h11.Data) else b""
        return _places(json.loads(body)["dl"])
