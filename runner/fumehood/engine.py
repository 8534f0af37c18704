"""Podman and docker, driven through their command lines. Every difference between them lives here."""

import json
import os
import re
import resource
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fumehood import store
from fumehood.dirs import Dirs, digest
from fumehood.errors import EngineError, FumehoodError
from fumehood.programs import Programs

LABEL = "fumehood"
NAMES = ("podman", "docker")
HOST_ALIASES = ("host.docker.internal", "host.containers.internal")

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_ENDPOINT_VARIABLES = ("DOCKER_", "CONTAINER_HOST", "CONTAINER_CONNECTION", "CONTAINERS_")
_USAGE_ATTEMPTS = 6
_PROBE_SECONDS = 120  # Podman does not answer while it commits a layer.


class Facts(NamedTuple):
    """What the engine says of itself."""

    name: str
    program: str
    endpoint: str
    version: str
    arch: str
    rootless: bool
    remote: bool
    runtime: str
    network: str
    storage: str
    volumes: str
    cpus: int
    memory: int
    limits_pids: bool
    limits_memory: bool
    limits_cpus: bool

    @property
    def user_is_uid_0(self) -> bool:
        """Rootless docker shows the user's files as root's, and has no way to map them back."""
        return self.rootless and self.name == "docker"

    @property
    def keeps_id(self) -> bool:
        return self.rootless and self.name == "podman"

    @property
    def keeps_groups(self) -> bool:
        """A rootless container cannot name the user's groups, but crun can leave them in place."""
        return self.keeps_id and self.runtime == "crun" and not self.remote

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.version.split(".")[:2] if part.isdigit())


def _podman_facts(info: dict[str, Any]) -> dict[str, Any]:
    host = info["host"]
    rootless = host["security"]["rootless"]
    controllers = (host["cgroupControllers"] or []) if host["cgroupVersion"] == "v2" or not rootless else []
    return {
        "version": info["version"]["Version"],
        "arch": host["arch"],
        "rootless": rootless,
        "remote": host["serviceIsRemote"],
        "runtime": host["ociRuntime"]["name"],
        "network": (host.get("rootlessNetworkCmd") or "slirp4netns") if rootless else "bridge",
        "storage": info["store"]["graphDriverName"],
        "volumes": info["store"]["volumePath"],
        "cpus": host["cpus"],
        "memory": host["memTotal"],
        "limits_pids": "pids" in controllers,
        "limits_memory": "memory" in controllers,
        "limits_cpus": "cpu" in controllers,
    }


def _docker_facts(info: dict[str, Any]) -> dict[str, Any]:
    enforces = info["CgroupDriver"] != "none"
    return {
        "version": info["ServerVersion"],
        "arch": _ARCHITECTURES.get(info["Architecture"], info["Architecture"]),
        "rootless": "name=rootless" in (info["SecurityOptions"] or []),
        "remote": info["Name"] != os.uname().nodename,
        "runtime": info["DefaultRuntime"],
        "network": "bridge",
        "storage": info["Driver"],
        "volumes": f"{info['DockerRootDir']}/volumes",
        "cpus": info["NCPU"],
        "memory": info["MemTotal"],
        "limits_pids": enforces and info["PidsLimit"],
        "limits_memory": enforces and info["MemoryLimit"],
        "limits_cpus": enforces and info["CpuCfsQuota"],
    }


def last_words(output: str) -> str:
    return "\n  ".join(output.strip().splitlines()[-6:]) or "it gave no reason"


def rlimit_options(facts: Facts) -> list[str]:
    """As root, podman raises its containers' rlimits, and fails on a machine that does not let it."""
    if facts.name != "podman" or facts.rootless or facts.remote:
        return []
    files, processes = (resource.getrlimit(kind)[1] for kind in (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC))
    # Podman may lower its own to the kernel's pid_max, of which this is the usual least.
    processes = processes if 0 < processes < 32768 else 32768
    return [f"--ulimit=nofile={files}:{files}", f"--ulimit=nproc={processes}:{processes}"]


class Engine:
    def __init__(self, facts: Facts, programs: Programs) -> None:
        self.facts = facts
        self.programs = programs
        self.name = facts.name
        self.program = facts.program
        self.arch = facts.arch
        self.rootless = facts.rootless

    def run(self, *args: str | Path, check: bool = True, **options: Any) -> "subprocess.CompletedProcess[str]":
        always = rlimit_options(self.facts) if args[0] in ("run", "create") else []
        result = self.programs.run([self.program, args[0], *always, *args[1:]], **options)
        if check and result.returncode:
            raise EngineError(f"`{self.name} {args[0]}` failed: {last_words(result.stderr)}", "run `fumehood doctor`")
        return result

    def has_image(self, ref: str) -> bool:
        return self.run("image", "inspect", "--format", "{{.Id}}", ref, check=False).returncode == 0

    def prepare_image(self, ref: str) -> None:
        """Podman may copy an image the first time that it maps the user's ID; better now than at a launch."""
        if self.facts.keeps_id:
            self.run("run", "--rm", "--network=none", "--userns=keep-id", "--entrypoint=true", ref)

    def labelled(self, kind: str, labels: Mapping[str, str]) -> list[dict[str, Any]]:
        """Inspect each container or volume that carries all of the labels."""
        filters = [f"--filter=label={name}={value}" for name, value in labels.items()]
        listing = self.run(kind, "ls", "--quiet", *(["--all"] if kind == "container" else []), *filters)
        names = listing.stdout.split()
        # One may have gone meanwhile. And podman takes volume filters as alternatives, so check again.
        found = json.loads(self.run(kind, "inspect", *names, check=False).stdout or "[]") if names else []
        return [item for item in found if labels.items() <= labels_of(item).items()]

    def ensure_volume(self, name: str, labels: Mapping[str, str]) -> None:
        """Docker labels a volume as it mounts it. Podman must be asked first."""
        if self.name == "podman" and not Path(self.facts.volumes, name).exists():
            options = [f"--label={key}={value}" for key, value in labels.items()]
            created = self.run("volume", "create", *options, name, check=False)
            if created.returncode and self.run("volume", "exists", name, check=False).returncode:
                raise EngineError(f"podman cannot make a volume: {last_words(created.stderr)}", "run `fumehood doctor`")

    @cached_property
    def _volume_sizes(self) -> dict[str, int]:
        """Only `system df` knows, and podman prints it for people alone."""
        units = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
        for attempt in range(_USAGE_ATTEMPTS):  # It fails while another runs, or if a container goes meanwhile.
            time.sleep(0.5 * attempt)
            if not (usage := self.run("system", "df", "-v", check=False)).returncode:
                break
        rows = re.findall(r"^(\S+) +\d+ +([\d.]+)([kMGT]?)B *$", usage.stdout, re.M)
        return {name: int(float(number) * units[unit]) for name, number, unit in rows}

    def size(self, kind: str, name: str) -> int | None:
        if kind == "volume" and self.facts.keeps_id and not self.facts.remote:  # The files are the user's own.
            return store.folder_size(Path(self.facts.volumes, name))
        if kind == "volume":
            return self._volume_sizes.get(name)
        question = ["--format={{.Size}}"] if kind == "image" else ["--size", "--format={{.SizeRw}}"]
        answer = self.run(kind, "inspect", *question, name, check=False).stdout.strip()
        return int(answer) if answer.isdigit() else None

    def remove_container(self, name: str) -> bool:
        at_once = ["--time=0"] if self.name == "podman" else []
        return self.run("rm", "--force", *at_once, name, check=False, timeout=30).returncode == 0

    def answers(self) -> bool:
        return self.run("version", check=False, timeout=30).returncode == 0

    def end_half_made(self, name: str) -> None:
        """Podman, killed while it makes a container, forgets the processes that it has started for it."""
        import psutil

        for process in psutil.process_iter(["name", "cmdline"]) if self.name == "podman" else ():
            if process.info["name"] == "conmon" and name in (process.info["cmdline"] or ()):
                with suppress(psutil.Error):
                    for child in process.children():
                        child.kill()


def labels_of(inspected: dict[str, Any]) -> dict[str, str]:
    return inspected.get("Config", inspected).get("Labels") or {}


def volume_fields(facts: Facts, labels: Mapping[str, str]) -> list[str]:
    if facts.name == "podman":
        return []
    return ["volume-nocopy", *(f"volume-label={name}={value}" for name, value in labels.items())]


def empty_tmpfs_fields(facts: Facts) -> list[str]:
    """Podman would otherwise fill a tmpfs with what it covers."""
    return ["notmpcopyup"] if facts.name == "podman" else []


def isolation_options(facts: Facts, mode: str) -> list[str]:
    """Say outright what the user's own engine settings might otherwise loosen."""
    fixed = {"allowlist": "none", "host": "host"}.get(mode)
    if facts.name == "docker":
        return [f"--network={fixed or 'bridge'}", "--userns=host", "--ipc=private", "--init=false"]
    # Left alone, pasta would offer the host's loopback to the container.
    network = {"pasta": "pasta:--no-map-gw,-T,none,-U,none", "slirp4netns": "slirp4netns:allow_host_loopback=false"}
    return [
        f"--network={fixed or network.get(facts.network, 'bridge')}",
        *(["--userns=keep-id", "--passwd=false"] if facts.keeps_id else []),
        *(["--group-add=keep-groups", "--env=FUMEHOOD_KEEP_GROUPS=1"] if facts.keeps_groups else []),
        *rlimit_options(facts),
        *("--pid=private", "--ipc=private", "--init=false"),
        *([] if facts.remote else ["--http-proxy=false", "--env-host=false"]),  # A remote client has neither.
        # Podman copies the host's names, and on Ubuntu `localhost` would then miss a server that binds ::1.
        *("--add-host=localhost:127.0.0.1", "--add-host=localhost:::1"),
        # Some remote clients refuse to have none. The link's ciphertext will never spell these.
        "--detach-keys=" + (",".join("abcdefghijklmnop") if facts.remote else ""),
        *("--sdnotify=ignore", "--systemd=false"),
    ]


def sibling_options(facts: Facts, container: str) -> list[str]:
    """For a second container that may change the first one's network."""
    users = f"container:{container}" if facts.keeps_id else "host"
    return [f"--network=container:{container}", f"--userns={users}"]


def host_alias_options(facts: Facts, host_address: str) -> list[str]:
    if facts.name == "podman" and facts.release >= (4, 7):
        return []  # It adds both by itself.
    address = host_address if facts.rootless or facts.name == "podman" else "host-gateway"
    return [f"--add-host={alias}:{address}" for alias in HOST_ALIASES if address]


def copies_resolvers(facts: Facts) -> bool:
    """Whether containers get a copy of the host's resolvers, which goes stale, rather than a relay."""
    return not facts.rootless and not facts.remote


def probe(name: str, programs: Programs, dirs: Dirs) -> Engine:
    program = programs.find(name)
    if program is None:
        raise EngineError(f"{name} is not installed", f"install {name}")
    result = programs.run([program, "info", "--format", "{{json .}}"], timeout=_PROBE_SECONDS)
    with suppress(ValueError, KeyError, TypeError):
        info = json.loads(result.stdout)
        if result.returncode == 0 and not info.get("ServerErrors"):
            # `docker` is sometimes podman under another name.
            name, read = ("podman", _podman_facts) if "host" in info else ("docker", _docker_facts)
            return Engine(Facts(name, program, _endpoint(programs, dirs), **read(info)), programs)
    raise EngineError(f"{name} does not work: {last_words(result.stderr)}", f"make `{name} info` succeed")


def working_engines(programs: Programs, dirs: Dirs) -> Iterator[Engine]:
    for name in NAMES:
        with suppress(EngineError):
            engine = probe(name, programs, dirs)
            if engine.name == name:
                yield engine


def _endpoint(programs: Programs, dirs: Dirs) -> str:
    """Changes when the same program would reach another engine, or the same one set up differently."""
    env = programs.user_env
    variables = sorted(item for item in env.items() if item[0].startswith(_ENDPOINT_VARIABLES))
    docker_config = Path(env.get("DOCKER_CONFIG") or dirs.home / ".docker", "config.json")
    context = ""
    with suppress(OSError, ValueError, AttributeError):
        context = json.loads(docker_config.read_bytes()).get("currentContext", "")
    return digest(variables, context, str(dirs.home))


def _memo(preference: str, programs: Programs, dirs: Dirs) -> Path:
    found = [programs.find(name) for name in NAMES]
    installed = [(path, os.stat(path).st_mtime_ns) for path in found if path]
    key = digest(preference, installed, _endpoint(programs, dirs), os.uname().nodename, Facts._fields)
    return dirs.runtime / f"engine-{key}.json"


def forget_engine(preference: str, programs: Programs, dirs: Dirs) -> None:
    _memo(preference, programs, dirs).unlink(missing_ok=True)


def choose_engine(preference: str, programs: Programs, dirs: Dirs) -> Engine:
    """The named engine; for `auto`, a working podman, then docker.

    Asking takes about as long as a whole launch, so the answer is kept until a start fails or the user logs out.
    """
    memo = _memo(preference, programs, dirs)
    with suppress(FumehoodError, TypeError):
        return Engine(Facts(**store.load(memo)), programs)
    failures = []
    for name in NAMES if preference == "auto" else (preference,):
        try:
            engine = probe(name, programs, dirs)
        except EngineError as error:
            failures.append(error)
        else:
            store.save(memo, engine.facts._asdict(), durable=False)
            return engine
    if len(failures) == 1:
        raise failures[0]
    reasons = "".join(f"\n  {failure.problem}" for failure in failures)
    raise EngineError(f"no container engine works here{reasons}", "install podman, then run `fumehood doctor`")
