"""A sealed workstation with real engines, made of namespaces. It needs root.

    workstation (192.168.77.2) ---- world (the router, the LAN, "the internet")

The world has no route onward, so every address here belongs to the lab and no packet leaves it. The lab's users exist
only in its own mount namespace. `online` runs as one of them on the machine's real network, for image builds alone.
"""

import fcntl
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CHECKOUT = Path(__file__).resolve().parent.parent
ROOT = Path("/var/tmp/fumehood-lab")
# Checkouts share the lab and its images, but each runs its own code and prunes only its own images.
OWN = ROOT / "checkouts" / hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:8]
VENV = OWN / "venv"
FUMEHOOD = str(VENV / "bin/fumehood")
PATH = f"{VENV}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
ENGINES = ("podman", "docker")

PACKAGES = (
    *("podman", "docker.io", "runc", "uidmap", "slirp4netns", "passt", "fuse-overlayfs", "netavark", "rootlesskit"),
    *("catatonit", "nftables", "iptables", "iproute2", "openssh-client", "python3-venv", "mmdebstrap"),
    *("debian-archive-keyring", "dnsmasq-base", "procps", "ncurses-bin", "tzdata", "git", "shellcheck"),
)

WORKSTATION_V4, WORKSTATION_V6 = "192.168.77.2", "2001:db8:77::2"
ROUTER_V4, ROUTER_V6 = "192.168.77.1", "2001:db8:77::1"
INTERNET_V4, INTERNET_V6 = "203.0.113.10", "2001:db8:1::10"
# On-link like the router's, but in no private range.
PUBLIC_WORKSTATION, PUBLIC_NEIGHBOUR = "198.51.100.2", "198.51.100.1"
FAR_PRIVATE = ("10.77.0.5", "172.29.77.5", "100.64.77.5", "169.254.77.5", "fd77::5")
NAMES = {"internet.test": INTERNET_V4, "nas.test": ROUTER_V4}


class User(NamedTuple):
    name: str
    uid: int
    gid: int

    @property
    def home(self) -> Path:
        return ROOT / "users" / str(self.uid)

    @property
    def runtime(self) -> Path:
        return ROOT / "run" / str(self.uid)


DEV = User("dev", 2345, 2345)
ODD_USERS = (User("mac", 501, 20), User("suse", 1000, 100), User("Ada Lovelace@corp", 1234567, 1234000))
USERS = (DEV, *ODD_USERS)
DOCKER_GID, TEAM_GID = 2346, 2347
SOCKETS = {
    "docker": ROOT / "run/sealed.sock",
    "online": ROOT / "run/online.sock",
    "rootless-docker": DEV.runtime / "docker.sock",
    "podman": DEV.runtime / "podman-api.sock",
}


def run(*argv, **options) -> subprocess.CompletedProcess:
    return subprocess.run([str(word) for word in argv], **{"check": True, **options})


def wait_until(condition: Callable[[], object], what: str, seconds: float = 30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return outcome


@contextmanager
def exclusively(name: str) -> Iterator[None]:
    ROOT.mkdir(exist_ok=True)
    with open(ROOT / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _process(name: str) -> psutil.Process | None:
    """The process that we started under this name, and not a later one with its ID."""
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        pid, started = json.loads((ROOT / f"{name}.process").read_text())
        process = psutil.Process(pid)
        if abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _daemon(name: str, *argv) -> None:
    if _process(name):
        return
    with open(ROOT / f"{name}.log", "w") as log:
        process = subprocess.Popen(
            [str(word) for word in argv],
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (ROOT / f"{name}.process").write_text(json.dumps([process.pid, psutil.Process(process.pid).create_time()]))


def enter(side: str, cwd: Path | str = "/") -> list[str]:
    """The start of a command line that runs as root on a side: workstation, world or online."""
    holder = _process("workstation" if side == "online" else side)
    assert holder, "the lab is not up"
    network = [] if side == "online" else ["--net"]
    return ["nsenter", f"--target={holder.pid}", "--mount", *network, "env", f"--chdir={cwd}"]


def environment(user: User = DEV, *, engine: str = "docker", online: bool = False) -> dict[str, str]:
    env = {
        "HOME": str(user.home),
        "PATH": PATH,
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "XDG_RUNTIME_DIR": str(user.runtime),
        # Named outright, so that a test with a home of its own still finds the user's images.
        "CONTAINERS_CONF": str(ROOT / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(user.home / "storage.conf"),
        "DOCKER_HOST": f"unix://{SOCKETS['online' if online else engine if engine != 'podman' else 'docker']}",
    }
    passed_on = ("SSL_CERT_FILE", "http_proxy", "https_proxy", "no_proxy") if online else ()
    return env | {name: os.environ[name] for name in passed_on if name in os.environ}


def as_user(
    user: User = DEV,
    *,
    engine: str = "docker",
    online: bool = False,
    cwd: Path | str = "/",
    env: dict[str, str] | None = None,
) -> list[str]:
    """The start of a command line that runs as an unprivileged user of the workstation."""
    variables = environment(user, engine=engine, online=online) | (env or {})
    return [
        *enter("online" if online else "workstation", cwd),
        *("setpriv", f"--reuid={user.uid}", f"--regid={user.gid}", f"--groups={DOCKER_GID},{TEAM_GID}"),
        # A shell's background job, as the tests may be, starts with Ctrl-C ignored.
        *("env", "--default-signal", "-i", *(f"{name}={value}" for name, value in variables.items())),
    ]


def resolvers() -> set[str]:
    files = [path for path in (Path("/etc/resolv.conf"), Path("/run/systemd/resolve/resolv.conf")) if path.exists()]
    lines = [line.split() for path in files for line in path.read_text().splitlines()]
    return {words[1] for words in lines if words[:1] == ["nameserver"] and "%" not in words[1]}


def add_address(side: str, address: str) -> None:
    run(*enter(side), "ip", "address", "replace", address, "dev", "lan0", *(["nodad"] if ":" in address else []))


def _hold(side: str) -> None:
    _daemon(side, "unshare", "--net", "--mount", "--propagation=slave", "sleep", "infinity")
    wait_until(lambda: _process(side).name() == "sleep", f"the {side} exists")
    run(*enter(side), "ip", "link", "set", "lo", "up")


def _make_network() -> None:
    _hold("workstation")
    _hold("world")
    near, far = _process("workstation").pid, _process("world").pid
    run("ip", "link", "add", "lan0", "netns", near, "type", "veth", "peer", "name", "lan0", "netns", far)
    # The world answers at the machine's resolver addresses. A resolv.conf of the lab's own would also apply online.
    remote_resolvers = [address for address in resolvers() if not address.startswith("127.") and address != "::1"]
    on_link = (f"{ROUTER_V4}/24", f"{ROUTER_V6}/64", f"{PUBLIC_NEIGHBOUR}/24")
    for address in (*on_link, *FAR_PRIVATE, INTERNET_V4, INTERNET_V6, *remote_resolvers):
        add_address("world", address)
    for address in (f"{WORKSTATION_V4}/24", f"{WORKSTATION_V6}/64", f"{PUBLIC_WORKSTATION}/24"):
        add_address("workstation", address)
    for side in ("world", "workstation"):
        run(*enter(side), "ip", "link", "set", "lan0", "up")
    # A rootless engine relays pings through the user's own ping sockets, which distributions allow.
    run(*enter("workstation"), "sysctl", "--quiet", "net.ipv4.ping_group_range=0 2147483647")
    for router in (ROUTER_V4, ROUTER_V6):
        run(*enter("workstation"), "ip", "route", "add", "default", "via", router)


def _make_devices() -> None:
    """The machine's own tun and fuse nodes may be root's alone."""
    (ROOT / "dev").mkdir(exist_ok=True)
    script = f"""
        mount --make-rshared /
        mount -t tmpfs none {ROOT}/dev
        mknod -m 666 {ROOT}/dev/tun c 10 200 && mount --bind {ROOT}/dev/tun /dev/net/tun
        mknod -m 666 {ROOT}/dev/fuse c 10 229 && mount --bind {ROOT}/dev/fuse /dev/fuse"""
    run(*enter("workstation"), "sh", "-ec", script)


def _make_users() -> None:
    """Accounts go in an overlay on /etc, which only the workstation sees."""
    upper, work = ROOT / "etc/upper", ROOT / "etc/work"
    shutil.rmtree(ROOT / "etc", ignore_errors=True)
    shutil.rmtree(ROOT / "run", ignore_errors=True)
    for folder in (upper, work):
        folder.mkdir(parents=True)
    ranges = "".join(f"{user.name}:{3_000_000 + 65536 * index}:65536\n" for index, user in enumerate(USERS))
    accounts = "".join(f"{user.name}:x:{user.uid}:{user.gid}::{user.home}:/bin/bash\n" for user in USERS)
    groups = f"dev:x:{DEV.gid}:\nlab-docker:x:{DOCKER_GID}:\nteam:x:{TEAM_GID}:\n"
    (upper / "passwd").write_text(accounts + Path("/etc/passwd").read_text())
    (upper / "group").write_text(groups + Path("/etc/group").read_text())
    (upper / "subuid").write_text(ranges)
    (upper / "subgid").write_text(ranges)
    layers = f"lowerdir=/etc,upperdir={upper},workdir={work}"
    run(*enter("workstation"), "mount", "-t", "overlay", "overlay", "-o", layers, "/etc")
    # crun refuses hybrid cgroups, and an older podman would otherwise pick the slow vfs driver.
    (ROOT / "containers.conf").write_text('[engine]\nruntime="runc"\ncgroup_manager="cgroupfs"\nevents_logger="file"\n')
    for user in USERS:
        run("install", "-d", "-o", user.uid, "-g", user.gid, "-m", "700", user.home, user.runtime)
        storage = user.home / ".local/share/containers/storage"
        places = f'graphroot="{storage}"\nrootless_storage_path="{storage}"\nrunroot="{user.runtime}/containers"\n'
        (user.home / "storage.conf").write_text(f'[storage]\ndriver="overlay"\n{places}')


def _await_socket(name: str) -> None:
    ask = ["docker", "-H", f"unix://{SOCKETS[name]}", "version"]
    wait_until(lambda: not run(*ask, check=False, capture_output=True).returncode, f"{name} answers; see {ROOT}/*.log")


def _start_engines() -> None:
    # A unique local prefix with NAT gives docker's containers IPv6.
    sealed = ["--ipv6", "--fixed-cidr-v6=fd00:d0c::/64"]
    online = ["--bridge=none", "--iptables=false", "--ip-forward=false"]
    for name, side, options in (("docker", "workstation", sealed), ("online", "online", online)):
        places = [f"--data-root={ROOT}/{name}", f"--exec-root={ROOT}/run/{name}", f"--pidfile={ROOT}/run/{name}.pid"]
        access = [f"--host=unix://{SOCKETS[name]}", f"--group={DOCKER_GID}", f"--containerd-namespace=lab-{name}"]
        _daemon(name, *enter(side), "dockerd", "--config-file", ROOT / "daemon.json", *places, *access, *options)
    rootless = [
        "--net=slirp4netns",
        "--disable-host-loopback",
        "--copy-up=/etc",
        "--copy-up=/run",
        "--propagation=rslave",
    ]
    inner = f"rm -f /run/docker /run/containerd /run/xtables.lock; exec dockerd --data-root={DEV.home}/docker"
    _daemon("rootless-docker", *as_user(), "rootlesskit", *rootless, "sh", "-c", inner)
    _daemon("podman", *as_user(), "podman", "system", "service", "--time=0", f"unix://{SOCKETS['podman']}")
    for name in SOCKETS:
        _await_socket(name)


def _start_servers() -> None:
    records = [f"--host-record={name},{address}" for name, address in NAMES.items()]
    for side in ("world", "workstation"):
        dns = [
            "--keep-in-foreground",
            "--conf-file=/dev/null",
            "--no-resolv",
            "--no-hosts",
            "--local=/#/",
            "--pid-file",
        ]
        _daemon(f"{side}-dns", *enter(side), "dnsmasq", *dns, *records)
        _daemon(f"{side}-servers", *enter(side, CHECKOUT), sys.executable, "-m", "harness.servers")


def install() -> None:
    """Put the checkout's wheel, with no test tool, where the lab's users can run it."""
    ours = (CHECKOUT / "runner", CHECKOUT / "roles")
    files = sorted(path for top in ours for path in top.rglob("*") if path.is_file() and path.suffix != ".pyc")
    files.append(CHECKOUT / "pyproject.toml")
    wanted = hashlib.sha256(repr([(str(path), path.read_bytes()) for path in files]).encode()).hexdigest()
    stamp = VENV / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not VENV.exists():
        run("/usr/bin/python3", "-m", "venv", VENV)
    shutil.rmtree(OWN / "dist", ignore_errors=True)
    run(sys.executable, "-m", "build", "--wheel", "--outdir", OWN / "dist", CHECKOUT, capture_output=True)
    (wheel,) = (OWN / "dist").iterdir()
    run(VENV / "bin/pip", "install", "--force-reinstall", "--no-deps", wheel, capture_output=True)
    run(VENV / "bin/pip", "install", wheel, capture_output=True)
    stamp.write_text(wanted)


def up() -> None:
    """Start whatever is not running. Safe to call at any time, from several processes."""
    assert os.geteuid() == 0, "the lab makes namespaces, which needs root; use `./bootstrap test`"
    os.umask(0o022)
    with exclusively("lab"):
        if not _process("workstation"):
            _stop_processes()
            _make_network()
            _make_devices()
            _make_users()
            (ROOT / "daemon.json").write_text("{}")
            nat = "table ip6 lab { chain nat { type nat hook postrouting priority 100; oif lan0 masquerade; }; }"
            run(*enter("workstation"), "nft", nat)
        _start_servers()
        _start_engines()
        install()


@contextmanager
def docker_killed() -> Iterator[None]:
    """The sealed daemon, with the containerd that it runs. It starts again afterwards."""
    daemon = _process("docker")
    for process in (*daemon.children(), daemon):
        process.kill()
    try:
        yield
    finally:
        wait_until(lambda: not _process("docker"), "docker has gone")
        for stale in ("docker.pid", "docker/containerd/containerd.pid"):
            (ROOT / "run" / stale).unlink(missing_ok=True)
        up()


def image(engine: str, *options: str, user: User = DEV) -> str:
    """Build the image for these options if need be, have it in the sealed engine, and return its name."""
    with exclusively("images"):
        ask = "from fumehood.context import Context; from fumehood.image.spec import image_spec; import sys;"
        ask += "print(image_spec(Context.here('--engine=podman', *sys.argv[1:])).ref)"
        ref = run(*as_user(), "python", "-c", ask, *options, capture_output=True, text=True).stdout.strip()
        client = [*as_user(user, engine=engine), "podman" if engine == "podman" else "docker"]
        if run(*client, "image", "inspect", ref, check=False, capture_output=True).returncode:
            state = {"XDG_DATA_HOME": str(DEV.home / "builds" / OWN.name)}
            run(*as_user(online=True, env=state), FUMEHOOD, "build", "--engine=podman", *options)
            if (engine, user) != ("podman", DEV):
                with subprocess.Popen([*as_user(), "podman", "save", ref], stdout=subprocess.PIPE) as saved:
                    run(*client, "load", "--quiet", stdin=saved.stdout)
        return ref


def _stop_processes() -> None:
    names = [path.stem for path in ROOT.glob("*.process")]
    for name in sorted(names, key=lambda name: name in ("workstation", "world")):
        if process := _process(name):
            process.send_signal(signal.SIGTERM)
            wait_until(lambda name=name: not _process(name), f"{name} stops", 60)
        (ROOT / f"{name}.process").unlink()


def down() -> None:
    """Stop everything. Images stay in ROOT, which may then be deleted."""
    with exclusively("lab"):
        if _process("workstation"):
            for user in USERS:
                # `migrate` ends the process that holds rootless podman's namespaces.
                tidy = "podman rm --all --force --time=0; podman system migrate"
                run(*as_user(user), "sh", "-c", tidy, check=False, capture_output=True)
        _stop_processes()
