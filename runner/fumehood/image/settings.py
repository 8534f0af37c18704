"""The settings that decide what is in the image, and where its build downloads from."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from fumehood.settings.declare import Declarations, Origin, one_of, several, single, switch

TOOLCHAINS = ("node", "python", "go", "rust", "deno", "java", "node24", "golangci-lint", "gh")
DEFAULT_TOOLCHAINS = ("node", "python", "go", "rust")
BASE_SOURCES = ("auto", "bootstrap", "pull")

_REFERENCE = r"[A-Za-z0-9][A-Za-z0-9._:/@-]*"
_URL = r"https?://[!-~]+"


class UrlPin(NamedTuple):
    """A program of the user's choice, and the hash that its download must have."""

    name: str
    url: str
    sha256: str


def without_login(url: str) -> str:
    """The address as it may be shown: a user name, password or query can be a secret."""
    return re.sub(r"//[^/]*@", "//", url).partition("?")[0]


def _base(text: str, origin: Origin) -> str:
    if text not in BASE_SOURCES and not re.fullmatch(_REFERENCE + r"@sha256:[0-9a-f]{64}", text):
        raise ValueError(f"expected {', '.join(BASE_SOURCES)} or an image named by digest, IMAGE@sha256:HEX")
    return text


def _image(text: str, origin: Origin) -> str:
    if text and not re.fullmatch(_REFERENCE, text):
        raise ValueError("expected an image's name, such as localhost/mine:latest")
    return text


def _mirror(text: str, origin: Origin) -> str:
    if text and not re.fullmatch(_URL, text):
        raise ValueError("expected an address that starts with https:// or http://")
    return text.rstrip("/")


def _role(text: str, origin: Origin) -> Path:
    return Path(os.path.abspath(origin.path(text)))


def _pin(text: str, origin: Origin) -> UrlPin:
    match = re.fullmatch(rf"([A-Za-z0-9][A-Za-z0-9._-]*)=({_URL})#sha256=([0-9a-fA-F]{{64}})", text)
    if not match:
        raise ValueError("expected NAME=URL#sha256=HEX, with all 64 digits of the hash")
    return UrlPin(match[1], match[2], match[3].lower())


def _show_pin(pin: UrlPin) -> str:
    return f"{pin.name}={without_login(pin.url)}#sha256={pin.sha256}"


class ImageSettings(Declarations):
    with_ = several(
        one_of(*TOOLCHAINS, "none"),
        "TOOLCHAIN",
        f"Toolchains in the image: {', '.join(TOOLCHAINS)}, or none",
        default=DEFAULT_TOOLCHAINS,
        commas=True,
    )
    base = single(_base, "auto", "SOURCE", "Where Debian comes from: auto, bootstrap, pull or IMAGE@sha256:HEX")
    image = single(_image, "", "REF", "Run this image instead of building one")
    no_extras = switch("Leave out your own packages, pins and roles", widens=False)
    no_autobuild = switch("Fail instead of building a missing or stale image", widens=False)
    role = several(_role, "DIR", "Apply your own Ansible role to the image")
    pin = several(_pin, "NAME=URL#sha256=HEX", "Add a program to the image, checked against its hash", show=_show_pin)
    apt_mirror = single(_mirror, "", "URL", "Build from this mirror of Debian's archive", show=without_login)
    npm_mirror = single(_mirror, "", "URL", "Build from this npm registry", show=without_login)
    pip_mirror = single(_mirror, "", "URL", "Build from this Python package index", show=without_login)
    cargo_mirror = single(_mirror, "", "URL", "Build from this sparse index of Rust crates", show=without_login)
    conda_mirror = single(_mirror, "", "URL", "Build from this mirror of conda-forge", show=without_login)

    @property
    def toolchains(self) -> tuple[str, ...]:
        """What `with` asks for, in the order of installation. `none` drops whatever came before it."""
        chosen: set[str] = set()
        for name in self.with_:
            chosen = set() if name == "none" else chosen | {name}
        return tuple(name for name in TOOLCHAINS if name in chosen)
