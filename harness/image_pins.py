"""Moves pins to their newest versions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import yaml

from fumehood.context import Context
from fumehood.errors import BuildError
from fumehood.image.build import build_lock
from fumehood.image.builder import Builder
from fumehood.image.pins import File, Pin, load_pins, repinned, wanted
from fumehood.image.spec import image_spec
from fumehood.messages import say

HEADER = """\
# Every download that is not Debian's. `invoke update-pins` writes this file.
# `follows` limits how far a version moves, and `needs` lists the files that a pin needs beside its own.
"""


class _IndentedLists(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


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


@contextmanager
def own_builder() -> Iterator[Builder]:
    context = Context.here()
    with build_lock(context) as ledger:
        yield Builder(context, image_spec(context).recipe, ledger.made)


def newest(builder: Builder, only: list[str]) -> str:
    """The text of the pins file, with these pins moved, or all of them."""
    pins = load_pins()
    with builder.fetcher() as fetcher:
        pins |= moved(builder, fetcher, {name: pins[name] for name in only or pins})
    return as_yaml(pins)


def as_yaml(pins: Mapping[str, Pin]) -> str:
    return HEADER + yaml.dump(pins, Dumper=_IndentedLists, sort_keys=False, explicit_start=True)


def changes(old: Mapping[str, Pin], new: Mapping[str, Pin]) -> list[str]:
    def state(pin: Pin) -> str:
        return f"{pin.get('version')} ({', '.join(pin.get('sha256') or ())})"

    return [
        f"{name}: {state(old[name])} -> {state(pin) if state(pin) != state(old[name]) else 'newer files'}"
        for name, pin in new.items()
        if pin != old[name]
    ]
