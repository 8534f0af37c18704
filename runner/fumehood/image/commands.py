"""`fumehood build`, `update` and `pkg`."""

import re

from fumehood.commands.parsing import parser
from fumehood.context import Context
from fumehood.errors import BuildError, UsageError
from fumehood.image.build import build_lock, change_image, ensure_image
from fumehood.image.builder import Builder
from fumehood.image.choices import PACKAGE_KINDS, Choices
from fumehood.image.packages import add_packages, check_names, remove_packages
from fumehood.image.pins import CLAUDE, load_pins, wanted
from fumehood.image.spec import ARCHITECTURES, ImageSpec, host_arch, image_spec
from fumehood.image.stages import image_stages, pins_of
from fumehood.messages import harmless, say

__all__ = ["add_packages", "build", "pkg", "update"]


def build(context: Context, words: list[str]) -> int:
    options = parser("build", "Build the image, unless it is up to date, and print its name.")
    options.add_argument("--arch", choices=sorted(set(ARCHITECTURES.values())), help="build for this architecture")
    options.add_argument("--no-cache", action="store_true", help="start afresh, with Debian's updates")
    options.add_argument("--without-claude", action="store_true", help="leave out Claude Code, to share the image")
    given = options.parse_args(words)
    spec = image_spec(context, given.arch)
    if given.without_claude:
        spec = ImageSpec.of(spec.recipe._replace(claude_pin=None))
    if context.settings.dry_run:
        print(harmless(describe(spec)))
    else:
        print(ensure_image(context, spec, no_cache=given.no_cache).ref)
    return 0


def describe(spec: ImageSpec) -> str:
    lines = [f"image {spec.ref}"]
    for stage in image_stages(spec, host_arch()):
        lines.append(f"stage {stage.name}")
        lines.append(f"  roles {', '.join(stage.roles)}" if stage.roles else f"  from {spec.recipe.base}, {stage.arch}")
        lines += [f"  apt {' '.join(stage.packages)}"] if stage.packages else []
        lines += [f"  {kind} {' '.join(names)}" for kind, names in stage.variables.get("extras_packages", {}).items()]
        for file in stage.files:
            source = "by address" if file.registry == "url" else f"{file.registry} {file.package} {file.version}"
            lines.append(f"  pin {file.pin}: {source} sha256:{file.sha256}")
    return "\n".join(lines)


def update(context: Context, words: list[str]) -> int:
    options = parser("update", "Move Claude Code to another version, verified and recorded as your own pin.")
    which = options.add_mutually_exclusive_group()
    which.add_argument("version", nargs="?", default="latest", help="such as 2.1.358; the newest if left out")
    which.add_argument("--reset", action="store_true", help="return to the version that fumehood ships with")
    given = options.parse_args(words)
    if not re.fullmatch(r"latest|\d+\.\d+\.\d+(-[A-Za-z0-9.]+)?", given.version):
        raise UsageError(f"{given.version!r} is not a version", "write it like 2.1.358, or leave it out for the newest")
    spec, shipped = image_spec(context), load_pins()[CLAUDE]
    old = pins_of(spec.recipe)[CLAUDE]["version"]
    if context.settings.dry_run:
        print(f"would move Claude Code from {old} to {shipped['version'] if given.reset else given.version}")
        return 0
    pin = {} if given.reset else _verified_pin(context, spec, given.version)
    change_image(context, lambda choices: choices._replace(claude_pin=pin))
    new = {**shipped, **pin}["version"]
    say(f"Claude Code stays at {new}" if new == old else f"Claude Code moved from {old} to {new}, from the next launch")
    return 0


def _verified_pin(context: Context, spec: ImageSpec, version: str) -> dict[str, object]:
    """Empty if that is the shipped version, whose pin a registry cannot overrule."""
    shipped = load_pins()[CLAUDE]
    with build_lock(context) as ledger:
        builder = Builder(context, spec.recipe, ledger.made)
        with builder.fetcher() as fetcher:
            found, missing = builder.resolve(fetcher, [wanted(CLAUDE, shipped, context.engine.arch, version)])
    if missing:
        problem = f"cannot get version {version} of Claude Code: {missing[CLAUDE]}"
        raise BuildError(problem, "check the version, your network and `npm-mirror`")
    (file,) = found
    return {} if file.version == shipped["version"] else {"version": file.version, "sha256": {file.arch: file.sha256}}


def pkg(context: Context, words: list[str]) -> int:
    options = parser("pkg", "Keep packages of your own choice in the image. They are not pinned.")
    options.add_argument("action", choices=("add", "remove", "list"))
    kinds = options.add_mutually_exclusive_group()
    for kind in PACKAGE_KINDS:
        kinds.add_argument(f"--{kind}", dest="kind", action="store_const", const=kind, help=f"packages for {kind}")
    options.add_argument("--project", action="store_true", help="for this project alone")
    options.add_argument("names", nargs="*", metavar="NAME")
    given = options.parse_intermixed_args(words)
    if given.action == "list":
        if given.names:
            raise UsageError("`pkg list` takes no names", "narrow it with --apt, --npm, --pip, --cargo or --project")
        _list_packages(Choices.load(context.dirs, context.project), given.kind, given.project)
    elif not given.kind or not given.names:
        example = f"fumehood pkg {given.action} --apt tree"
        raise UsageError(f"`pkg {given.action}` needs one of --apt, --npm, --pip or --cargo, and a name", example)
    elif context.settings.dry_run:
        check_names(given.kind, given.names)
        print(f"would {given.action} for {given.kind}: {' '.join(given.names)}")
    else:
        edit = add_packages if given.action == "add" else remove_packages
        edit(context, given.kind, given.names, project=given.project)
    return 0


def _list_packages(choices: Choices, only_kind: str | None, only_project: bool) -> None:
    for scope, packages in (
        ("global", {} if only_project else choices.packages),
        ("project", choices.project_packages),
    ):
        for kind in [only_kind] if only_kind else PACKAGE_KINDS:
            for name in packages.get(kind, ()):
                print(f"{scope}\t{kind}\t{name}")
