"""Brings the image up to date, one build at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fumehood import store
from fumehood.context import Context
from fumehood.dirs import digest
from fumehood.errors import UsageError
from fumehood.image.builder import Builder
from fumehood.image.choices import Choices
from fumehood.image.containers import build_containers
from fumehood.image.ledger import Ledger
from fumehood.image.log import Log
from fumehood.image.spec import NO_EXTRAS, ImageSpec, files_under, image_spec
from fumehood.image.stages import (
    INSTALLERS,
    can_install,
    fetcher_stages,
    image_stages,
    pin_names,
    pins_of,
    toolchain_roles,
)
from fumehood.messages import say


def ensure_image(context: Context, spec: ImageSpec, *, no_cache: bool = False) -> ImageSpec:
    """Build the image unless it is there.

    `no_cache` starts again from Debian's archive. That gives the image a new name, which is returned,
    so that no later launch joins a sandbox of the old one.
    """
    if no_cache:
        return change_image(context, lambda choices: choices._replace(refreshed=str(time.time_ns())), spec)
    if not context.engine.has_image(spec.ref):
        with build_lock(context) as ledger:
            if not context.engine.has_image(spec.ref):
                _prune(context, spec, ledger, _build(context, spec, ledger))
    return spec


def change_image(context: Context, change: Callable[[Choices], Choices], like: ImageSpec | None = None) -> ImageSpec:
    """Build the image with a change to the user's choices, and keep the change only if that works."""
    with build_lock(context) as ledger:
        choices = change(Choices.load(context.dirs, context.project))
        spec = image_spec(context, choices=choices)
        if like:
            spec = ImageSpec.of(like.recipe._replace(refreshed=choices.refreshed))
        log = None if context.engine.has_image(spec.ref) else _build(context, spec, ledger)
        choices.save(context.dirs, context.project)
        _prune(context, spec, ledger, log)
    return spec


def pinned_versions(context: Context) -> dict[str, str]:
    """The version of each pin that the settings put in the image; for the user's own, the hash."""
    spec = image_spec(context)
    pins = pins_of(spec.recipe)
    return {
        **{
            name: pins[name]["version"] for name in pin_names(["claude_code", *toolchain_roles(spec.recipe.toolchains)])
        },
        **{pin.name: f"sha256:{pin.sha256}" for pin in spec.recipe.extras.pins},
    }


@contextmanager
def build_lock(context: Context) -> Iterator[Ledger]:
    with store.locked(context.dirs.data / "build.lock", lambda: say("waiting for another build to finish")):
        yield Ledger(context)


def _build(context: Context, spec: ImageSpec, ledger: Ledger) -> Log:
    recipe, engine = spec.recipe, context.engine
    for role in recipe.extras.roles:
        check_role(context, role)
    for kind in recipe.extras.packages:
        if not can_install(kind, recipe.toolchains):
            say(f"leaving out your {kind} packages, since this image has no {INSTALLERS[kind][0]}")
    for left_over in build_containers(engine, context.dirs):
        engine.remove_container(left_over)
    stages = image_stages(spec, engine.arch)
    builder = Builder(context, recipe, ledger.made)
    say(f"building {spec.ref} with {engine.name}; the log is {builder.log.path}")
    builder.build(stages)
    if stages[-1].arch == engine.arch and recipe.claude_pin is not None:
        builder.log.write("finish", "TASK Prepare the image for its first run")
        engine.prepare_image(spec.ref)
    builder.log.write("finish", "TASK Remove the images that this one replaces")
    say(f"[{builder.log.seconds:3.0f} s] built {spec.ref}")
    return builder.log


def check_role(context: Context, role: Path) -> None:
    """Ansible runs on the host, so whoever can write a role can run programs here."""
    for path in (role, *files_under(str(role))):
        if context.programs.exposure.reaches(Path(path)):
            raise UsageError(
                f"a sandbox can write {Path(path)}, and a role can run programs on the host",
                f"keep the role outside every project, such as in {context.dirs.config / 'roles'}",
            )
    if not any(role.glob("tasks/main.y*ml")) and not any(role.glob("meta/main.y*ml")):
        raise UsageError(f"{role} is not an Ansible role", "a role has a file tasks/main.yml")


def _prune(context: Context, spec: ImageSpec, ledger: Ledger, log: Log | None) -> None:
    """An image is old once the same settings lead to another one. Other settings keep theirs."""
    recipe, native = spec.recipe, context.engine.arch
    has_own_packages = any(recipe.extras) and Choices.load(context.dirs, context.project).project_packages
    variant = digest(
        recipe.arch,
        recipe.base,
        recipe.toolchains,
        recipe.claude_pin is None,
        context.settings.no_extras,
        recipe.extras.pins,
        recipe.extras.roles,
        context.project if has_own_packages else None,
    )
    stages = [*fetcher_stages(recipe, native), *image_stages(spec, native)]
    # A project with `no-extras` may be running the plain image without ever having built it.
    stages += image_stages(ImageSpec.of(recipe._replace(extras=NO_EXTRAS)), native)
    ledger.supersede(variant, dict.fromkeys(stage.ref for stage in stages))
    if log:
        log.write("finish", "done")
