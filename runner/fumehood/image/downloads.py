"""How a build reaches its registries: the user's proxy, CA and mirrors. Any of them may hold a secret."""

import base64
import json
import re
from pathlib import Path
from urllib.parse import unquote

from fumehood.context import Context
from fumehood.errors import BuildError

PROXY_VARIABLES = [case(f"{name}_proxy") for name in ("http", "https", "ftp", "all", "no") for case in (str, str.upper)]
CA_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO")


def download_variables(context: Context) -> dict[str, str]:
    """Variables for the clients. A mirror that the host's own npm or pip is given by variable counts too."""
    env, settings = context.env, context.settings
    variables = {
        **{name: env.get(name) or env.get(name.swapcase(), "") for name in PROXY_VARIABLES},
        "APT_MIRROR": settings.apt_mirror,
        "CONDA_MIRROR": settings.conda_mirror,
        "NPM_CONFIG_REGISTRY": settings.npm_mirror or env.get("NPM_CONFIG_REGISTRY") or env.get("npm_config_registry"),
        "PIP_INDEX_URL": settings.pip_mirror or env.get("PIP_INDEX_URL"),
    }
    return {name: value for name, value in variables.items() if value}


def npmrc(context: Context) -> bytes:
    """npm sends the login in a registry's address when it asks about a package, but not when it downloads one."""
    match = re.match(r"https?://([^/]*)@([^/]*)", download_variables(context).get("NPM_CONFIG_REGISTRY", ""))
    return b"//%b/:_auth=%b\n" % (match[2].encode(), base64.b64encode(unquote(match[1]).encode())) if match else b""


def cargo_config(context: Context) -> bytes:
    """Cargo takes a replacement for its default registry from a file only."""
    mirror = context.settings.cargo_mirror
    lines = ["[source]", 'crates-io.replace-with = "mirror"', f"mirror.registry = {json.dumps(f'sparse+{mirror}/')}"]
    return "\n".join(lines).encode() if mirror else b""


def ca_bundle(context: Context) -> bytes:
    path = context.env.get("SSL_CERT_FILE")
    try:
        return Path(path).read_bytes() if path else b""
    except OSError as error:
        problem = f"cannot read {path}, which SSL_CERT_FILE names: {error.strerror}"
        raise BuildError(problem, "point it at your CA bundle, or unset it") from error


def redacted(text: str) -> str:
    """Without the login or query of any address in it."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", re.sub(r"://[^/\s]*@", "://", text))
