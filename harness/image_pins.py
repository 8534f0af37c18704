"""Prints, as YAML, the pins moved to their newest versions. It needs an engine and the registries."""

import argparse
import sys
from collections.abc import Mapping
from typing import Any

import yaml

from fumehood.context import Context
from fumehood.errors import BuildError, FumehoodError
from fumehood.image.build import build_lock
from fumehood.image.builder import Builder
from fumehood.image.pins import File, Pin, load_pins, repinned, wanted
from fumehood.image.spec import image_spec
from fumehood.messages import report, say

HEADER = """\
# Every download that is not Debian's. `invoke update-pins` writes this file.
# `follows` limits how far a version moves, and `needs` lists the files that a pin needs beside its own.
"""


def moved(builder: Builder, fetcher: str, pins: Mapping[str, Pin]) -> dict[str, Any]:
    """amd64 decides the version. A pin never moves to one that would lose it an architecture."""
    files, missing = builder.resolve(fetcher, [wanted(name, pin, "amd64") for name, pin in pins.items()])
    if missing:
        raise BuildError("\n".join(missing.values()), "check the network, and each pin's `package` and `follows`")
    own: dict[str, File] = {}
    for file in files:
        own.setdefault(file.pin, file)
    more, missing = builder.resolve(fetcher, [wanted(name, pins[name], "arm64", own[name].version) for name in own])
    result = {}
    for name, pin in pins.items():
        result[name] = repinned(pin, [file for file in (*files, *more) if file.pin == name])
        if name in missing:
            say(f"{name} {own[name].version} is not offered for arm64")
            if "arm64" in pin.get("sha256", {}):
                result[name] = dict(pin)
        check_unchanged(name, pin, result[name])
    return result


def check_unchanged(name: str, old: Pin, new: Pin) -> None:
    """The same file with another hash is a reason to stop, not an update."""
    if old.get("version") == new["version"]:
        for arch, sha256 in (old.get("sha256") or {}).items():
            same_build = old.get("build", {}).get(arch) == new.get("build", {}).get(arch)
            if same_build and new["sha256"][arch] != sha256:
                problem = f"{name} {new['version']} for {arch} is no longer the file that was pinned"
                raise BuildError(problem, "find out why; to accept it, delete the pin's `sha256`")


def as_yaml(pins: Mapping[str, Pin]) -> str:
    return HEADER + yaml.safe_dump(dict(pins), sort_keys=False, explicit_start=True)


def main() -> None:
    pins = load_pins()
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--only", choices=pins, action="append")
    given, flags = options.parse_known_args()
    context = Context.here(*flags)
    with build_lock(context) as ledger:
        builder = Builder(context, image_spec(context).recipe, ledger.made)
        with builder.fetcher() as fetcher:
            pins |= moved(builder, fetcher, {name: pins[name] for name in given.only or pins})
    print(as_yaml(pins), end="")


if __name__ == "__main__":
    try:
        main()
    except FumehoodError as error:
        report(error)
        sys.exit(1)
