"""Names the image that the settings ask for. Every launch runs this, so it only reads a few small files."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fumehood.dirs import ROLES, digest
from fumehood.errors import UsageError
from fumehood.image.choices import PACKAGE_KINDS, Choices, Packages
from fumehood.image.settings import UrlPin

if TYPE_CHECKING:
    from fumehood.context import Context

REPOSITORY = "localhost/fumehood"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}


class Extras(NamedTuple):
    """The user's own layer."""

    packages: Packages
    pins: tuple[UrlPin, ...]
    roles: tuple[Path, ...]


NO_EXTRAS = Extras({}, (), ())


class Recipe(NamedTuple):
    """With the roles and the pins, all that decides an image's contents."""

    arch: str  # Empty for the engine's own.
    base: str
    toolchains: tuple[str, ...]
    extras: Extras
    claude_pin: Mapping[str, Any] | None  # None leaves Claude Code out.
    refreshed: str


class ImageSpec(NamedTuple):
    ref: str
    digest: str
    recipe: Recipe

    @classmethod
    def of(cls, recipe: Recipe) -> ImageSpec:
        method = hashlib.sha256(Path(__file__).with_name("stages.py").read_bytes()).hexdigest()
        inputs = digest(method, recipe, folder_digest(ROLES, *recipe.extras.roles), length=20)
        return cls(f"{REPOSITORY}:{inputs}", inputs, recipe)


def host_arch() -> str:
    machine = os.uname().machine
    return ARCHITECTURES.get(machine, machine)


def image_spec(context: Context, arch: str | None = None, choices: Choices | None = None) -> ImageSpec:
    """`choices` stands in for the stored ones, to try a change before it is kept."""
    settings = context.settings
    choices = choices or Choices.load(context.dirs, context.project)
    packages = {
        kind: names
        for kind in PACKAGE_KINDS
        if (names := sorted({*choices.packages.get(kind, ()), *choices.project_packages.get(kind, ())}))
    }
    pins = tuple({pin.name: pin for pin in settings.pin}.values())
    recipe = Recipe(
        arch="" if arch in (None, host_arch()) else str(arch),
        base=settings.base,
        toolchains=settings.toolchains,
        extras=NO_EXTRAS if settings.no_extras else Extras(packages, pins, tuple(dict.fromkeys(settings.role))),
        claude_pin=choices.claude_pin,
        refreshed=choices.refreshed,
    )
    return ImageSpec.of(recipe)


def files_under(folder: str) -> Iterator[os.DirEntry[str]]:
    """In a stable order, less what Python and git keep there."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_file():
            yield entry
        elif entry.is_dir() and entry.name not in ("__pycache__", ".git"):
            yield from files_under(entry.path)


def folder_digest(*folders: Path) -> str:
    """Of the files' names and contents, wherever the folders are."""
    total = hashlib.sha256()
    for folder in map(str, folders):
        try:
            for entry in files_under(folder):
                with open(entry, "rb", buffering=0) as file:
                    content = file.read()
                total.update(b"%b %d %b" % (os.fsencode(entry.path[len(folder) :]), len(content), content))
        except OSError as error:
            problem = f"cannot read the role {folder}: {error.strerror}"
            raise UsageError(problem, "correct the `role` setting, or pass --no-extras") from error
    return total.hexdigest()
