"""Puts `egress_site` in the lab's world, at addresses of its own, and a workstation whose names lead there."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from fumehood import store
from harness import egress_site, lab
from harness.workstation import Workstation

NAMES = (
    *("site.test", "other.test", "a.wild.test", "wild.test", "gateway.test", "xn--bcher-kva.test", "mirror.test"),
    *("api.anthropic.com", "claude.ai", "github.com", "api.github.com", egress_site.UNTRUSTED),
)


class World(NamedTuple):
    folder: Path
    public: str
    public6: str
    private: str

    def requests(self, **wanted: str) -> list[dict]:
        return egress_site.requests(self.folder, **wanted)

    def name(self, address: str, *names: str) -> None:
        with open(self.folder / "hosts", "a") as hosts:
            hosts.write("".join(f"{address} {name}\n" for name in names))

    def reset(self) -> None:
        (self.folder / "requests").unlink(missing_ok=True)
        (self.folder / "hosts").write_text("127.0.0.1 localhost loop.test\n")
        self.name(self.public, *NAMES)
        self.name(self.public6, "six.test")
        self.name(self.private, "intranet.test")
        self.name(lab.PUBLIC_NEIGHBOUR, "neighbour.test")


@contextmanager
def world() -> Iterator[World]:
    with ExitStack() as opened:
        locks = ((number, store.try_lock(lab.ROOT / f"egress-{number}.lock")) for number in itertools.count(160))
        number, lock = next(pair for pair in locks if pair[1])
        opened.enter_context(lock)
        folder = Path(tempfile.mkdtemp(prefix="egress", dir=lab.ROOT))
        opened.callback(shutil.rmtree, folder)
        folder.chmod(0o755)
        egress_site.make_authority(folder)
        made = World(folder, f"203.0.113.{number}", f"2001:db8:1::{number}", f"10.77.6.{number}")
        for address in made[1:]:
            lab.add_address("world", address)
            prefix = f"{address}/{128 if ':' in address else 32}"
            opened.callback(lab.run, *lab.enter("world"), "ip", "address", "del", prefix, "dev", "lan0")
        serve = [*lab.enter("world", lab.CHECKOUT), sys.executable, "-m", "harness.egress_site", folder, *made[1:]]
        server = opened.enter_context(subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert server.stdout.readline() == b"up\n"
        made.reset()
        yield made


class Online(Workstation):
    """Its programs have the world's /etc/hosts, in a mount namespace of their own, and trust the world's CA."""

    def __init__(self, engine: str, world: World):
        super().__init__(engine)
        self.world = world
        self.env["SSL_CERT_FILE"] = str(world.folder / "ca.pem")

    def command(self, *argv, **options) -> list[str]:
        words = super().command(*argv, **options)
        at = words.index("setpriv")
        hosts = ["sh", "-ec", 'mount --bind "$0" /etc/hosts; exec "$@"', str(self.world.folder / "hosts")]
        return [*words[:at], "unshare", "--mount", "--propagation=slave", *hosts, *words[at:]]
