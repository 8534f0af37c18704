"""What makes the programs inside use the proxy and trust the sandbox's CA, with no set-up."""

from collections.abc import Iterable

from fumehood import inside
from fumehood.egress import presets
from fumehood.egress.settings import Secret
from fumehood.furnish.surroundings import TRUST_VARIABLES
from fumehood.keeper.service import Joining

_OWN = ("localhost", "127.0.0.1", "::1", "0.0.0.0", "fumehood")
_ENGINES_NAMES = ("host.docker.internal", "host.containers.internal")

# Before NODE_USE_ENV_PROXY, Node's fetch ignores the variables. undici is loaded only when a program fetches.
_NODE_FETCH = b"""\
if (globalThis.fetch && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy") && !globalThis.Deno) {
  const direct = globalThis.fetch;
  let agent;
  globalThis.fetch = function fetch(resource, options) {
    const chosen = globalThis[Symbol.for("undici.globalDispatcher.1")];
    if (chosen && chosen.constructor.name !== "Agent") return direct(resource, options); // A mock, say.
    try {
      agent ??= new (require("/usr/share/nodejs/undici").EnvHttpProxyAgent)();
    } catch {}
    return direct(resource, { dispatcher: agent, ...options });
  };
}
"""


def _set_both(session: Joining, name: str, value: str) -> None:
    session.env[name] = session.env[name.lower()] = value


def _prepend(session: Joining, name: str, words: str) -> None:
    session.env[name] = f"{words} {session.env.get(name, '')}".strip()


def use_proxy(session: Joining, url: str, network: str, *, plain_too: bool) -> None:
    """The user's own proxy, with its password and its exceptions, is the keeper's business from here on."""
    _set_both(session, "HTTPS_PROXY", url)
    if plain_too or "http_proxy" in map(str.lower, session.env):
        _set_both(session, "HTTP_PROXY", url)
    own = () if network == "host" else _OWN if network == "allowlist" else (*_OWN, *_ENGINES_NAMES)
    _set_both(session, "NO_PROXY", ",".join(own))


def use_only_proxy(session: Joining, port: int) -> None:
    """For the clients that ignore the usual variables."""
    java = [f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}" for scheme in ("http", "https")]
    _prepend(session, "JAVA_TOOL_OPTIONS", " ".join(java))
    _prepend(session, "NODE_OPTIONS", f"--require={inside.BRIEF}/egress/fetch.cjs")
    session.env["NODE_USE_ENV_PROXY"] = "1"
    session.brief["egress/fetch.cjs"] = _NODE_FETCH
    remote = " ".join(f"!{host}" for host in _OWN)
    session.brief["ssh/egress.conf"] = (
        f"Host * {remote}\n  ProxyCommand nc -X connect -x 127.0.0.1:{port} %h %p\n".encode()
    )


def trust(session: Joining, bundle: bytes, extra: bytes) -> None:
    """Node adds `extra` to its own roots. The others take one bundle for all."""
    session.brief["egress/bundle.pem"], session.brief["egress/extra.pem"] = bundle, extra
    session.env.update(dict.fromkeys(TRUST_VARIABLES, f"{inside.BRIEF}/egress/bundle.pem"))
    session.env["NODE_EXTRA_CA_CERTS"] = f"{inside.BRIEF}/egress/extra.pem"


def log_git_in(session: Joining, secrets: Iterable[Secret]) -> None:
    helper = '[credential "https://{}"]\n  helper = "!f() {{ echo username=x-access-token; echo password=${}; }}; f"\n'
    tokens = [secret for secret in secrets if secret.name in presets.GITHUB_TOKENS]
    lines = [helper.format(str(place).removesuffix(":443"), name) for name, hosts in tokens for place in hosts]
    session.brief["git/egress.config"] = "".join(lines).encode()
