"""Divides a recipe into stages, each a cached layer that is named by everything in and below it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import yaml

from fumehood.dirs import ROLES, digest
from fumehood.image.pins import CLAUDE, File, Pin, files_of, load_pins
from fumehood.image.spec import REPOSITORY, Extras, ImageSpec, Recipe, folder_digest

# The toolchains that can install each kind of package. Every image has apt and pip.
INSTALLERS = {"npm": ("node", "node24"), "cargo": ("rust",)}
DEBIAN = "debian@sha256:3a39a0592364683e6bab97937b72cad5a8fa6dcbbee90edb3bb48c7f8e94f258"  # trixie-slim


class Stage(NamedTuple):
    name: str
    ref: str
    arch: str
    roles: tuple[str, ...] = ()  # Ours by name, the user's by path. The base has none.
    packages: tuple[str, ...] = ()  # Debian's, for all the roles at once.
    files: tuple[File, ...] = ()
    variables: Mapping[str, Any] = {}


def dependencies(role: str) -> Iterator[dict[str, Any]]:
    """The role and all that it depends on, each with its arguments."""
    meta = ROLES / role / "meta/main.yml"
    for dependency in yaml.safe_load(meta.read_bytes()).get("dependencies", ()) if meta.exists() else ():
        yield dependency
        yield from dependencies(dependency["role"])
    yield {"role": role}


def pin_names(roles: Sequence[str]) -> list[str]:
    used = (entry for role in roles for entry in dependencies(role))
    return list(dict.fromkeys(entry["pinned_name"] for entry in used if "pinned_name" in entry))


def debian_packages(roles: Sequence[str]) -> list[str]:
    used = (entry for role in roles for entry in dependencies(role))
    return sorted({package for entry in used for package in entry.get("debian_packages", ())})


def pins_of(recipe: Recipe) -> dict[str, Pin]:
    pins = load_pins()
    return {**pins, CLAUDE: {**pins[CLAUDE], **(recipe.claude_pin or {})}}


def toolchain_roles(toolchains: Sequence[str]) -> list[str]:
    return [name.replace("-", "_") for name in toolchains if name != "node" or "node24" not in toolchains]


def can_install(kind: str, toolchains: Sequence[str]) -> bool:
    return kind not in INSTALLERS or any(name in toolchains for name in INSTALLERS[kind])


def _ref(*inputs: object) -> str:
    return f"{REPOSITORY}-stage:{digest(*inputs, length=20)}"


def _stage(
    name: str, below: Stage, roles: Sequence[str], pins: Mapping[str, Pin], early: Sequence[str] = (), **variables: Any
) -> Stage:
    """`early` are packages that a later stage needs."""
    used = [entry for role in roles for entry in dependencies(role)]
    packages = sorted({*debian_packages(roles), *early} - {*variables.get("debian_installed", ())})
    files = files_of(pins, pin_names(roles), below.arch)
    definition = folder_digest(*(ROLES / role for role in sorted({entry["role"] for entry in used})))
    unpacking = folder_digest(ROLES / "fetch") if files else ""
    ref = _ref(below.ref, roles, definition, unpacking, packages, files, variables)
    return Stage(name, ref, below.arch, tuple(roles), tuple(packages), tuple(files), variables)


def _base(recipe: Recipe, arch: str) -> Stage:
    return Stage("base", _ref(recipe.base, DEBIAN, arch, recipe.refreshed), arch)


def _extras(below: Stage, extras: Extras, toolchains: Sequence[str]) -> Stage:
    packages = {kind: names for kind, names in extras.packages.items() if can_install(kind, toolchains)}
    files = tuple(File(f"user-{pin.name}", "url", pin.url, "", below.arch, "", pin.sha256) for pin in extras.pins)
    roles = ("extras", *map(str, extras.roles), "tidy")
    definition = folder_digest(*(ROLES / role for role in (*roles, "debian", "pinned", "fetch")))
    variables = {"extras_packages": packages, "extras_pins": [pin.name for pin in extras.pins]}
    ref = _ref(below.ref, definition, variables, [pin.sha256 for pin in extras.pins])
    return Stage("extras", ref, below.arch, roles, (), files, variables)


def image_stages(spec: ImageSpec, native: str) -> list[Stage]:
    """What changes most often comes last."""
    recipe, pins = spec.recipe, pins_of(spec.recipe)
    stages = [_base(recipe, recipe.arch or native)]
    early = debian_packages(["sandbox"])  # So that a change to that role redoes no apt.
    stages.append(_stage("everyday", stages[-1], ("everyday", "tidy"), pins, early, debian_upgrade=True))
    if recipe.toolchains:
        stages.append(_stage("toolchains", stages[-1], (*toolchain_roles(recipe.toolchains), "tidy"), pins))
    packages = {}
    if any(recipe.extras):
        stages.append(_extras(stages[-1], recipe.extras, recipe.toolchains))
        packages = stages[-1].variables["extras_packages"]
    stages.append(_stage("sandbox", stages[-1], ("sandbox",), pins, debian_installed=early))
    last = _stage("claude", stages[-1], ("sbom",) if recipe.claude_pin is None else ("sbom", "claude_code"), pins)
    files = [file._asdict() for stage in (*stages, last) for file in stage.files]
    return [*stages, last._replace(ref=spec.ref, variables={"sbom_files": files, "sbom_packages": packages})]


def fetcher_stages(recipe: Recipe, native: str) -> list[Stage]:
    """The image in which pins are fetched. It is never emulated."""
    base = _base(recipe, native)
    return [base, _stage("fetcher", base, ("fetcher",), {})]
