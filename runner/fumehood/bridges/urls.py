"""What an address from the sandbox is. Pure functions."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl

from fumehood.bridges.settings import FIRST_UNPRIVILEGED_PORT
from fumehood.errors import UsageError

LONGEST_URL = 8192
# No user name, backslash or character outside ASCII: the host that the user is shown is the one that a browser visits.
_WEB_ADDRESS = re.compile(r"https?://([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?([/?#][!-~]*)?")
_CALLBACK = re.compile(r"http://(?:localhost|127\.0\.0\.1|\[::1\]):([0-9]{4,5})(/[\w./-]*)", re.ASCII)
_LOGIN_PAGES = (
    "https://claude.com/cai/oauth/authorize",
    "https://claude.ai/oauth/authorize",
    "https://platform.claude.com/oauth/authorize",
)
_LOGIN_NEEDS = {
    "client_id": "9d1c250a-e61b-44d9-88ed-5944d1962f5e",  # Claude Code's.
    "response_type": "code",
    "redirect_uri": r"http://localhost:[0-9]{4,5}/callback",
    "code_challenge": r"[\w-]{43}",
    "code_challenge_method": "S256",
    "state": r"[\w-]{16,64}",
}
_LOGIN_FIELDS = _LOGIN_NEEDS | {
    "code": "true",
    "scope": r"[a-z_: ]{1,400}",
    "orgUUID": r"[0-9a-f-]{36}",
    "login_hint": r"[\w.+-]{1,64}@[\w.-]{1,128}",
    "login_method": r"[a-z_]{1,20}",
}


class Callback(NamedTuple):
    """Where an OAuth server will send the browser afterwards."""

    port: int
    path: str
    state: str | None


def checked(url: str) -> str:
    if len(url) > LONGEST_URL or not _WEB_ADDRESS.fullmatch(url):
        raise UsageError(f"only a plain http or https address of up to {LONGEST_URL} characters can be opened")
    return url


def host_of(url: str) -> str:
    return re.split(r"[/?#]", url)[2]


def is_login(url: str) -> bool:
    """Claude Code's own login page, with nothing in it that could send the browser anywhere else."""
    page, _, query = url.partition("?")
    pairs = parse_qsl(query, keep_blank_values=True)
    fields = dict(pairs)
    return (
        page in _LOGIN_PAGES
        and len(pairs) == len(fields)
        and _LOGIN_NEEDS.keys() <= fields.keys() <= _LOGIN_FIELDS.keys()
        and all(re.fullmatch(_LOGIN_FIELDS[name], value, re.ASCII) for name, value in pairs)
        and callback_of(url) is not None
    )


def query_of(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("#")[0].partition("?")[2]))


def callback_of(url: str) -> Callback | None:
    fields = query_of(url)
    match = _CALLBACK.fullmatch(fields.get("redirect_uri", ""))
    if match and FIRST_UNPRIVILEGED_PORT <= int(match[1]) < 65536:
        return Callback(int(match[1]), match[2], fields.get("state"))
    return None
