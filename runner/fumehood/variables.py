"""Which of the host's environment variables enter a sandbox."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from fumehood.errors import UsageError
from fumehood.settings.values import Destination

CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
ADDRESSES = ("ANTHROPIC_BASE_URL", *_PROXIES)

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


def needed_destinations(env: Mapping[str, str]) -> set[Destination]:
    """The user's API gateway and proxies, which must be reachable wherever they are."""
    found = set()
    for name in ADDRESSES:
        if value := env.get(name):
            try:
                url = urlsplit(value if "//" in value else f"http://{value}")
                if not re.fullmatch(r"\w[\w.-]*|[0-9a-f:.]+", url.hostname or ""):
                    raise ValueError
                found.add(Destination(url.hostname or "", url.port or (443 if url.scheme == "https" else 80)))
            except ValueError:
                raise UsageError(f"{name} is not a URL", "write it like https://gateway.example:8443") from None
    return found
