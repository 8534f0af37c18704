"""The lab's engines, as the image's tests and benchmarks use them."""

import os
import shlex
import subprocess
from functools import cache
from pathlib import Path

from testinfra.backend.base import BaseBackend
from testinfra.host import Host

from fumehood.context import Context
from fumehood.image.builder import Builder
from fumehood.image.pins import load_pins
from fumehood.image.settings import TOOLCHAINS
from fumehood.image.spec import host_arch, image_spec
from fumehood.image.stages import fetcher_stages, image_stages
from harness import lab

# `invoke test-image` sets these. Left alone, pins are tested for both architectures and the rest for the machine's.
CHOSEN_ARCH = os.environ.get("IMAGE_TEST_ARCH")
ARCH = CHOSEN_ARCH or host_arch()
PIN_ARCHES = [CHOSEN_ARCH] if CHOSEN_ARCH else ["amd64", "arm64"]
ENGINE = os.environ.get("IMAGE_TEST_ENGINE", "podman")


def toolchains(arch: str) -> list[str]:
    """Every toolchain that can be had for the architecture."""
    pins = load_pins()
    return [name for name in TOOLCHAINS if name not in pins or arch in pins[name]["sha256"]]


FULL = [name for name in toolchains(ARCH) if name != "node24"]


def client(engine: str, *, online: bool = True) -> list[str]:
    return [*lab.as_user(engine=engine, online=online), engine]


def output(*argv, **options) -> str:
    done = lab.run(*argv, check=False, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def building(arch: str):
    """An emulated build takes long, and shares no layer with the others, so it holds up none of them."""
    return lab.exclusively("images" if arch == host_arch() else f"images-{arch}")


def build(engine: str, *options: str, arch: str = host_arch()) -> str:
    """Build with the installed command, and return the image's name."""
    state = {"XDG_DATA_HOME": str(lab.DEV.home / "builds" / lab.OWN.name / ("" if arch == host_arch() else arch))}
    options = (*options, f"--arch={arch}")
    with building(arch):
        return output(*lab.as_user(online=True, env=state), lab.FUMEHOOD, "build", f"--engine={engine}", *options)


@cache
def online_builder(engine: str) -> Builder:
    """A builder in this process, whose engine is the lab user's."""
    state = lab.ROOT / "image" / engine
    wrapper = state / "bin" / str(os.getpid()) / engine
    wrapper.parent.mkdir(parents=True, exist_ok=True)
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(client(engine))} "$@"\n')
    wrapper.chmod(0o755)
    env = lab.environment(online=True) | {"HOME": str(state), "XDG_RUNTIME_DIR": str(state)}
    call = Context.here(f"--engine={engine}", "--with=none").call
    context = Context(call._replace(cwd="/", env=env | {"PATH": f"{wrapper.parent}:{lab.PATH}"}))
    builder = Builder(context, image_spec(context).recipe, on_made=lambda ref: None)
    with lab.exclusively("images"), builder.fetcher():  # Made now, so that parallel tests make it once.
        return builder


@cache
def plain_stages() -> list[str]:
    """The base, fetcher and everyday images, which podman then has."""
    build("podman", "--with=none")
    builder = online_builder("podman")
    base, everyday, *_ = image_stages(image_spec(builder.context), host_arch())
    with building(host_arch()):  # Another checkout may have pruned the name.
        builder.build([base, everyday])
    return [base.ref, fetcher_stages(builder.recipe, host_arch())[1].ref, everyday.ref]


class _Backend(BaseBackend):
    NAME = "exec"

    def __init__(self, prefix: list[str]) -> None:
        super().__init__("image")
        self.prefix = prefix

    def run(self, command, *args, **options):
        # As a sandbox's session starts.
        script = f". /usr/libexec/fumehood/environment; cd; {self.get_command(command, *args)}"
        done = subprocess.run([*self.prefix, "sh", "-c", script], stdin=subprocess.DEVNULL, capture_output=True)
        return self.result(done.returncode, script.encode(), done.stdout, done.stderr)


def host_of(engine: str, container: str, user: lab.User | None = lab.DEV) -> Host:
    """A container for testinfra, seen by a user with a clean environment and an empty home, or else by root."""
    identity, home = (f"{user.uid}:{user.gid}", "/tmp/user") if user else ("0:0", "/root")
    prefix = [*client(engine), "exec", f"--user={identity}", container]
    lab.run(*prefix, "mkdir", "-p", home)
    path = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    backend = _Backend([*prefix, "env", "-i", f"HOME={home}", path, "LANG=C.UTF-8"])
    host = Host(backend)
    backend.set_host(host)
    return host


def enable_emulation(arch: str) -> None:
    if arch != host_arch():
        name = {"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[arch]
        binfmt = Path("/proc/sys/fs/binfmt_misc")
        if not (binfmt / "register").exists():
            lab.run("mount", "-t", "binfmt_misc", "none", binfmt)
        if not (binfmt / name).exists():
            lines = Path(f"/usr/lib/binfmt.d/{name}.conf").read_text().splitlines()
            (binfmt / "register").write_text(next(line for line in lines if line.startswith(":")))
