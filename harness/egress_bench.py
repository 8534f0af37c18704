"""What the proxy costs, beside a sandbox that goes direct."""

import statistics
import time

from harness import egress_world, lab
from harness.image_company import Company

PACKAGES = ("openssh-server", "openssl")

_MEGABYTES, _WHEELS = 500, 300
_ALLOWLIST, _KEY = ("--network=allowlist", "--allow=site.test"), ("--env=ANTHROPIC_API_KEY=fake",)
_TOKEN_DELAY = """
import statistics, time, urllib.request
lines = urllib.request.urlopen("https://api.anthropic.com/tokens/200/0.005")
print(statistics.median(time.time() - float(line) for line in lines) * 1000)
"""


def _seconds(dev, script: str, flags=()) -> float:
    dev.inside("true", *flags)
    started = time.perf_counter()
    dev.inside(script, *flags)
    return time.perf_counter() - started


def _raw_link(dev) -> float:
    dev.inside("true", *_ALLOWLIST)
    started = time.perf_counter()
    dev.sh(f"head -c {_MEGABYTES}M /dev/zero | fumehood exec {' '.join(_ALLOWLIST)} -- sh -c 'cat >/dev/null'")
    return _MEGABYTES / (time.perf_counter() - started)


def bench(engine: str) -> list[tuple[str, float, float, str, str]]:
    lab.up()
    with egress_world.world() as world:
        dev = egress_world.Online(engine, world)
        try:
            return _measure(dev, world)
        finally:
            dev.close()


def _measure(dev, world) -> list[tuple[str, float, float, str, str]]:
    direct = [f"--engine-arg=--add-host={name}:{world.public}" for name in ("site.test", "api.anthropic.com")]
    wheels = [f"small{number}" for number in range(_WHEELS)]
    for name in wheels:
        Company(world.folder, 0).publish_wheel(name)
    install = "pip install -q --no-cache-dir -i https://site.test/simple --target $(mktemp -d)"
    download = f"curl -sf -o /dev/null https://site.test/zeros/{_MEGABYTES}"
    delays = [float(dev.inside(f"python3 -c '{_TOKEN_DELAY}'", *flags)) for flags in (_KEY, direct)]

    def installs(options: str) -> list[float]:
        script = f"{install} {options} {' '.join(wheels)}"
        rounds = [[_seconds(dev, script, flags) for flags in (_ALLOWLIST, direct)] for _ in range(11)]
        return [statistics.median(taken) for taken in zip(*rounds, strict=True)]

    launches = [statistics.median(_seconds(dev, "true", flags) for _ in range(7)) * 1000 for flags in (_KEY, direct)]
    pairs = [(_MEGABYTES / _seconds(dev, download, _ALLOWLIST), _raw_link(dev)) for _ in range(5)]
    speeds = map(statistics.median, zip(*pairs, strict=True))
    return [
        ("a streamed token's delay, with the key on the host", *delays, "ms", "< 2 ms more"),
        (f"a {_MEGABYTES} MB download, beside the raw link", *speeds, "MB/s", ">= 0.5x"),
        (f"pip install of {_WHEELS} small packages", *installs(""), "s", "<= 1.2x"),
        ("the same, with --no-compile --no-deps", *installs("--no-compile --no-deps"), "s", "<= 1.2x"),
        ("a warm launch with the key on the host", *launches, "ms", "<= 3 ms more"),
    ]
