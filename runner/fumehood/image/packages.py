"""The user's own lists of packages."""

import re
from collections.abc import Callable, Sequence

from fumehood.context import Context
from fumehood.errors import UsageError
from fumehood.image.build import change_image
from fumehood.image.choices import Choices
from fumehood.image.stages import INSTALLERS, can_install
from fumehood.project import unfit_as_project

# A registry's package, perhaps with a version: never an option, a path or an address.
_VERSION = r"[A-Za-z0-9][A-Za-z0-9.+*_-]*"
_FORMS = {
    "apt": (r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[0-9][A-Za-z0-9.+:~-]*(?<!-))?", "tree"),
    "npm": (rf"(@[a-z0-9][a-z0-9._-]*/)?[A-Za-z0-9][A-Za-z0-9._-]*(@[~^]?{_VERSION})?", "typescript@5"),
    "pip": (rf"[A-Za-z0-9][A-Za-z0-9._-]*(\[[A-Za-z0-9,._-]+\])?(([=<>~!]=|[<>]){_VERSION})?", "httpie==3.2.4"),
    "cargo": (rf"[A-Za-z][A-Za-z0-9_-]*(@[~^=]?{_VERSION})?", "just@1.40.0"),
}


def bare_name(text: str) -> str:
    return re.split(r"(?<=.)[@\[=<>~!]", text)[0]


def check_names(kind: str, names: Sequence[str]) -> None:
    form, example = _FORMS[kind]
    for name in names:
        if not re.fullmatch(form, name) or name.endswith((".deb", ".tgz", ".tar", ".tar.gz", ".whl", ".zip")):
            raise UsageError(f"{name!r} is not the name of a package for {kind}", f"write it like {example}")


def add_packages(context: Context, kind: str, names: Sequence[str], *, project: bool) -> None:
    """Build the image with them, then record them. A name that is listed already takes the new version."""
    check_names(kind, names)
    if not can_install(kind, context.settings.toolchains):
        toolchain = INSTALLERS[kind][0]
        raise UsageError(f"{kind} packages need the {toolchain} toolchain", f"add {toolchain} to the `with` setting")
    if context.settings.no_extras:
        raise UsageError("`no-extras` leaves your packages out, so these cannot be tried", "run this without it")
    _edit(context, kind, project, lambda listed: listed | {bare_name(name): name for name in names})


def remove_packages(context: Context, kind: str, names: Sequence[str], *, project: bool) -> None:
    def without(listed: dict[str, str]) -> dict[str, str]:
        for name in names:
            if bare_name(name) not in listed:
                where = "this project's" if project else "your"
                raise UsageError(f"{name!r} is not among {where} {kind} packages", "see `fumehood pkg list`")
        return {bare: name for bare, name in listed.items() if bare not in map(bare_name, names)}

    _edit(context, kind, project, without)


def _edit(context: Context, kind: str, project: bool, edit: Callable[[dict[str, str]], dict[str, str]]) -> None:
    if project and (reason := unfit_as_project(context.project, context.dirs)):
        raise UsageError(f"{context.project} {reason}, so it cannot be a project", "run this in your project's folder")

    def change(choices: Choices) -> Choices:
        old = choices.project_packages if project else choices.packages
        names = sorted(edit({bare_name(name): name for name in old.get(kind, ())}).values())
        new = {kind: names for kind, names in {**old, kind: names}.items() if names}
        return choices._replace(project_packages=new) if project else choices._replace(packages=new)

    change_image(context, change)
