"""The hosts that fumehood knows by name."""

from collections.abc import Iterable

from fumehood.settings.values import Destination


def _https(*hosts: str) -> tuple[Destination, ...]:
    return tuple(Destination(host, 443) for host in hosts)


API = Destination("api.anthropic.com", 443)
CLAUDE_DOWNLOADS = _https("downloads.claude.ai")
# With a key none of these is needed, and each would take an upload to a stranger's account.
CLAUDE_ACCOUNT = (API, *_https("platform.claude.com", "claude.ai", "claude.com", "mcp-proxy.anthropic.com"))

GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN")
GITHUB_TOKEN_HOSTS = _https("api.github.com", "github.com", "uploads.github.com")
GITHUB_TOKEN_COMMAND = "gh auth token --hostname github.com"

_PRESETS = {
    Destination("github", None): (
        *GITHUB_TOKEN_HOSTS,
        *_https("codeload.github.com", "lfs.github.com", "ssh.github.com", "*.githubusercontent.com"),
        Destination("github.com", 22),
    )
}


def expanded(rules: Iterable[Destination]) -> list[Destination]:
    return [place for rule in rules for place in _PRESETS.get(rule, (rule,))]


def names_one_machine(rule: Destination) -> bool:
    """A firewall can do nothing with the other rules."""
    return rule not in _PRESETS and not rule.host.startswith("*.")
