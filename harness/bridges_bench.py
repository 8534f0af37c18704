"""Times forwarded and published ports beside a bare `ssh -L` and `ssh -R` over the same link."""

import statistics

import psutil

from harness import lab
from harness.bridges_desk import PROGRAM, free_port, serve
from harness.workstation import Workstation

PACKAGES = ("openssh-server", "gnupg", "netcat-openbsd", "curl", "xvfb", "xclip", "sway", "wl-clipboard")
MEBIBYTES, ROUNDS = 500, 11


def _rows(dev: Workstation) -> list[tuple[str, float, float, str, str]]:
    _, on_host = serve(dev, "counter")
    published, bare = free_port(dev), free_port(dev)
    flags = (f"--publish={published}:3000", f"--forward=4000:{on_host}")
    dev.session(*flags, script=f"python3 {PROGRAM} counter 127.0.0.1 3000").stdout.readline()
    (sandbox,) = dev.status()
    masters = [child.cmdline() for child in psutil.Process(sandbox["keeper"]).children()]
    master = next(argv[argv.index("-S") + 1] for argv in masters if "steward" in argv)
    dev.run("ssh", "-S", master, "-O", "forward", f"-L{bare}:127.0.0.1:3000", f"-R4001:127.0.0.1:{on_host}", "sandbox")

    def compared(what, run, *ports):
        rounds = [[float(run(f"python3 {PROGRAM} flood {port} {MEBIBYTES}")) for port in ports] for _ in range(ROUNDS)]
        ours, baseline = (MEBIBYTES / statistics.median(times) for times in zip(*rounds, strict=True))
        return what, ours, baseline, "MiB/s", ">= 0.8x"

    return [
        compared("--publish, beside ssh -L", dev.sh, published, bare),
        compared("--forward, beside ssh -R", lambda script: dev.inside(script, *flags), 4000, 4001),
    ]


def bench(engine: str) -> list[tuple[str, float, float, str, str]]:
    lab.up()
    dev = Workstation(engine)
    try:
        return _rows(dev)
    finally:
        dev.close()
