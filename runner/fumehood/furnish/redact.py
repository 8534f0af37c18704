"""Takes the secrets out of the user's Claude Code documents."""

import re
from typing import Any

from fumehood.variables import is_preference

_SECRET_NAME = re.compile(
    r"key|token|secret|passw|credential|auth|cookie|header|(?<![a-z])(pin|pat|pwd)(?![a-z])", re.I
)
_PLAIN_VALUE = re.compile(r"[0-9]{0,9}|true|false|on|off|debug|info|warn|error|development|production", re.I)
_REFERENCE = re.compile(r"(Bearer )?\$\{\w+(:-)?\}")
_SECRET_IN_WORDS = re.compile(
    r"://[^/\s]+@|Bearer [^$]|(key|token|secret|password)[= ][^$\s]|\b(sk-|gh[pousr]_|github_pat_|xox[a-z]-)\w", re.I
)
# These print credentials, and may spell them out.
_CREDENTIAL_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "otelHeadersHelper")


class Redactor:
    """A value stays only if it plainly is no secret. The rest are kept here, for `--env NAME` to grant."""

    def __init__(self) -> None:
        self.withheld: dict[str, str] = {}
        self.skipped: list[str] = []

    def _may_stay(self, name: str, value: Any) -> bool:
        if is_preference(name) or _REFERENCE.fullmatch(str(value)):
            return True
        return not _SECRET_NAME.search(name) and _PLAIN_VALUE.fullmatch(str(value)) is not None

    def _referring(self, block: Any, prefix: str = "") -> Any:
        """Each secret becomes a reference to a variable, so that no file inside ever holds one."""
        result = {}
        for name, value in block.items() if isinstance(block, dict) else ():
            variable = re.sub(r"\W", "_", f"{prefix}_{name}".upper() if prefix else name, flags=re.A)
            result[name] = value if self._may_stay(name, value) else f"${{{variable}:-}}"
            if result[name] != value:
                self.withheld[variable] = str(value)
        return result

    def servers(self, servers: Any) -> dict[str, Any]:
        result = {}
        for name, server in servers.items() if isinstance(servers, dict) else ():
            if not isinstance(server, dict):
                continue
            arguments = server["args"] if isinstance(server.get("args"), list) else []
            if _SECRET_IN_WORDS.search(" ".join(map(str, [server.get("url", ""), *arguments]))):
                self.skipped.append(
                    f"the MCP server {name}, whose address or arguments hold a secret; use ${{NAME}} there"
                )
                continue
            result[name] = {key: value for key, value in server.items() if key != "headersHelper"}
            if "env" in server:
                result[name]["env"] = self._referring(server["env"])
            if "headers" in server:
                result[name]["headers"] = self._referring(server["headers"], prefix=f"MCP_{name}")
        return result

    def settings(self, document: dict[str, Any]) -> dict[str, Any]:
        result = {key: value for key, value in document.items() if key not in _CREDENTIAL_COMMANDS}
        self.skipped += [f"{key}, which makes credentials" for key in _CREDENTIAL_COMMANDS if key in document]
        if isinstance(env := document.get("env"), dict):
            result["env"] = {name: value for name, value in env.items() if self._may_stay(name, value)}
            self.withheld |= {name: str(value) for name, value in env.items() if name not in result["env"]}
        return result

    def policy(self, document: dict[str, Any]) -> dict[str, Any]:
        """A policy must apply whole, so only what is named like a secret is left out."""
        if "mcpServers" in document:
            return document | {"mcpServers": self.servers(document["mcpServers"])}
        if not isinstance(env := document.get("env"), dict):
            return document
        secret = {name: str(env[name]) for name in env if _SECRET_NAME.search(name) and not is_preference(name)}
        secret = {name: value for name, value in secret.items() if not _PLAIN_VALUE.fullmatch(value)}
        self.withheld |= secret
        return document | {"env": {name: value for name, value in env.items() if name not in secret}}
