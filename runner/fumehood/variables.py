"""Which of the host's environment variables enter a sandbox."""

import binascii
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from fumehood.egress.names import typed_place
from fumehood.errors import UsageError
from fumehood.settings.values import Destination

if TYPE_CHECKING:
    from fumehood.context import Context

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
SUBSCRIPTION_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
CREDENTIALS = (*KEYS, SUBSCRIPTION_TOKEN)
# Claude Code remembers an approved key by its last 20 characters, so every placeholder ends alike.
PLACEHOLDER_ENDING = "kept-on-host-by-fumehood"
GATEWAY = "ANTHROPIC_BASE_URL"
_PROXIES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")
ADDRESSES = (GATEWAY, *_PROXIES)

_PREFERENCES = re.compile(
    r"TERM|COLORTERM|COLORFGBG|TERM_PROGRAM(_VERSION)?|TERMINAL_EMULATOR|VTE_VERSION|KITTY_WINDOW_ID|WT_SESSION"
    r"|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|LANG|LANGUAGE|LC_[A-Z]+(_VERSION)?|TZ|CI|NO_PROXY|no_proxy|DO_NOT_TRACK"
    r"|ANTHROPIC_([A-Z_]+_)?MODEL|CLAUDE_CODE_(DISABLE_\w+|EXPERIMENTAL_\w+|MAX_\w+|\w+_MODEL|EFFORT_LEVEL|NO_FLICKER)"
    r"|DISABLE_(TELEMETRY|ERROR_REPORTING|\w+_COMMAND|COST_WARNINGS|PROMPT_CACHING\w*)"
    r"|MAX_(THINKING|MCP_OUTPUT)_TOKENS|(API|BASH_DEFAULT|BASH_MAX)_TIMEOUT_MS|MCP_(TOOL_)?TIMEOUT"
)


def is_preference(name: str) -> bool:
    """Whether the variable says how the user likes things, and cannot hold a secret."""
    return _PREFERENCES.fullmatch(name) is not None


def passed_by_default(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name in (*CREDENTIALS, *ADDRESSES) or is_preference(name)}


def users_own(context: "Context", session_env: Mapping[str, str]) -> dict[str, str]:
    """The gateway and proxies as the user has them. What a project sets never decides where a secret goes."""
    wanted = (*ADDRESSES, "NO_PROXY", "no_proxy")
    own = {name: context.env[name] for name in wanted if name in context.env}
    by_project = {
        name for name, value in set(context.settings.env) - set(context.user_settings.env) if value is not None
    }
    for name, value in context.settings.env:
        # `--env NAME` alone may grant a value from the user's Claude Code set-up.
        if name in wanted and value is None and name in session_env and name not in by_project:
            own.setdefault(name, session_env[name])
    return own | {name: value for name, value in context.user_settings.env if name in wanted and value is not None}


def _url(text: str) -> SplitResult:
    return urlsplit(text if "//" in text else f"http://{text}")


class Endpoint(NamedTuple):
    place: Destination
    tls: bool

    @classmethod
    def of(cls, text: str) -> "Endpoint":
        """Raises ValueError."""
        url = _url(text)
        tls = url.scheme == "https"
        return cls(Destination(typed_place(url.hostname or "").host, url.port or (443 if tls else 80)), tls)


def endpoint(env: Mapping[str, str], name: str) -> Endpoint | None:
    try:
        return Endpoint.of(env[name]) if env.get(name) else None
    except ValueError:
        raise UsageError(f"{name} is not a URL", "write it like https://gateway.example:8443") from None


class Proxy(NamedTuple):
    place: Destination
    headers: list[tuple[bytes, bytes]]  # With its password.


def _proxy(env: Mapping[str, str], *names: str) -> Proxy | None:
    for name in names:
        if found := endpoint(env, name):
            if (url := _url(env[name])).scheme != "http":
                hint = "name an http:// proxy; or, without an allowlist or --secret, pass --expose-key"
                raise UsageError(f"{name} is a {url.scheme}:// proxy, which fumehood's own cannot go through", hint)
            login = binascii.b2a_base64(unquote_to_bytes(f"{url.username}:{url.password or ''}"), newline=False)
            return Proxy(found.place, [(b"Proxy-Authorization", b"Basic " + login)] if url.username else [])
    return None


def proxies(env: Mapping[str, str]) -> tuple[Proxy | None, Proxy | None]:
    """For tunnels, chosen as Claude Code does, and for plain HTTP."""
    return _proxy(env, *_PROXIES), _proxy(env, *_PROXIES[2:])


def needed_destinations(env: Mapping[str, str]) -> set[Destination]:
    """The user's API gateway and proxies, which must be reachable wherever they are."""
    return {found.place for name in ADDRESSES if (found := endpoint(env, name))}
