"""The host's time zone, terminal description and private certificate authorities."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from fumehood import inside
from fumehood.context import Context
from fumehood.furnish.files import Source, UserFiles

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")
TRUST_VARIABLES = (*_CA_VARIABLES, "PIP_CERT", "CARGO_HTTP_CAINFO", "DENO_CERT")
SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem")
ALL_CAS, PRIVATE_CAS = "ca.pem", "private-ca.pem"  # In the brief.
_ADDED_BY_ADMIN = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_TERMINFO = ("/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo", "/usr/local/share/terminfo")


class Provided(NamedTuple):
    files: dict[str, bytes]  # For the brief.
    env: dict[str, str]


def time_zone(files: UserFiles) -> Provided:
    if "/zoneinfo" in (real := os.path.realpath("/etc/localtime")):
        return Provided({}, {"TZ": re.sub(r".*/zoneinfo[^/]*/", "", real)})
    if zone := files.read("/etc/localtime"):
        return Provided({"localtime": zone}, {"TZ": f":{inside.BRIEF}/localtime"})
    return Provided({}, {})


def terminal(context: Context, files: UserFiles) -> Provided:
    env = context.env
    if re.fullmatch(r"\w[\w.+-]*", name := env.get("TERM", "")):
        folders = [env.get("TERMINFO", ""), f"{context.dirs.home}/.terminfo", *env.get("TERMINFO_DIRS", "").split(":")]
        for folder in filter(os.path.isabs, (*folders, *_TERMINFO)):
            for letter in (name[0], f"{ord(name[0]):x}"):  # macOS spells it in hex.
                if entry := files.read(f"{folder}/{letter}/{name}"):
                    return Provided(
                        {f"terminfo/{name[0]}/{name}": entry}, {"TERMINFO_DIRS": f"{inside.BRIEF}/terminfo:"}
                    )
    return Provided({}, {})


def _bundle(sources: list[Source | None]) -> bytes:
    found = [pem for source in dict.fromkeys(sources) if source for pem in _CERTIFICATE.findall(source.read())]
    return b"\n".join(dict.fromkeys(found)) + b"\n"


class Authorities:
    """Only certificates are taken from these files, never a private key that is kept beside them."""

    def __init__(self) -> None:
        self._sources: list[Source | None] = []
        self._provided = Provided({}, {})

    def provided(self, context: Context, files: UserFiles) -> Provided:
        named = [
            files.file(Path(context.call.cwd, context.env[name])) for name in _CA_VARIABLES if context.env.get(name)
        ]
        added = [source for folder in _ADDED_BY_ADMIN for _, source in files.walk(folder, "")]
        if not named and not added:
            return Provided({}, {})
        sources = [*named, *added, *map(files.file, SYSTEM_BUNDLES)]
        if sources != self._sources:
            env = dict.fromkeys(TRUST_VARIABLES, f"{inside.BRIEF}/{ALL_CAS}")
            # Node has the public ones, and reading them again would slow each start of Claude Code.
            env["NODE_EXTRA_CA_CERTS"] = f"{inside.BRIEF}/{PRIVATE_CAS}"
            bundles = {ALL_CAS: _bundle(sources), PRIVATE_CAS: _bundle([*named, *added])}
            self._sources, self._provided = sources, Provided(bundles, env)
        return self._provided


def locales(context: Context) -> list[str]:
    """Those that the user names and the image lacks."""
    named = (value for name, value in context.env.items() if name == "LANG" or name.startswith("LC_"))
    return sorted({value for value in named if re.fullmatch(r"[a-z]{2,3}_[A-Z]{2}(\.[\w-]+)?(@\w+)?", value)})
