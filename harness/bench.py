"""Times fumehood beside the bare engine or the bare program. Each suite yields (what, ours, baseline, unit, target)."""

import os
import time
from pathlib import Path

import psutil

from fumehood.views import table
from harness import bridges_bench, commands_bench, egress_bench, guard_bench, mock_api
from harness.bench_desk import STOP, TRUE, desk, fill_repository, fill_setup, times
from harness.workstation import API_URL

FEATURES = {"commands": commands_bench, "bridges": bridges_bench, "egress": egress_bench, "guard": guard_bench}


def launch(engine):
    with desk(engine) as dev:
        warm = times(dev, 30, ours=TRUE, bare=[*dev.exec["docker"], "true"])
        yield "warm launch and exit / docker exec -it", warm["ours"], warm["bare"], "ms", "<= 0.75x"
        read = ["sh", "-c", "printf ready; read line"]
        ours, bare = ({"argv": [*start, *read], "leaving": True} for start in (TRUE[:2], dev.exec["docker"]))
        leaving = times(dev, 15, ours=ours, bare=bare)
        yield "the exit alone / docker exec -it", leaving["ours"], leaving["bare"], "ms", ""
        bare = [engine, "run", "--rm", "-it", "--entrypoint=true", dev.image]
        cold = times(
            dev, 31, ours={"argv": TRUE, "before": STOP, "rest": 0.3}, bare={"argv": bare, "before": STOP, "rest": 0.3}
        )
        target = "<= 1.25x" if engine == "docker" else "<= 1.5x"
        yield f"cold launch / {engine} run --rm -it", cold["ours"], cold["bare"], "ms", target
        hook = {"argv": TRUE, "before": ["sh", "-c", "fumehood stop && fumehood warm"], "rest": 0.3}
        warmed = times(dev, 7, ours=hook, bare=[*dev.exec["docker"], "true"])
        yield "first launch after the shell hook / docker exec -it", warmed["ours"], warmed["bare"], "ms", "<= 0.75x"


def large(engine):
    """2,000 files under ~/.claude, 1 GB of history, and a repository of 200,000 files."""
    with desk(engine) as dev:
        fill_setup(dev, 2000, 1000)
        fill_repository(dev, 200_000)
        warm = times(dev, 30, ours=TRUE, bare=[*dev.exec["docker"], "true"])
        yield "warm launch, large set-up / docker exec -it", warm["ours"], warm["bare"], "ms", "<= 0.75x"


def work(engine):
    with desk(engine) as dev:
        dev.env["ANTHROPIC_BASE_URL"] = API_URL
        dev.inside("cp -L /usr/local/bin/claude .")
        direct = str((dev.project / "claude").rename(dev.home / "claude"))
        words = ["--dangerously-skip-permissions", "-p", mock_api.prompt(("Bash", {"command": "true"}))]
        agent = times(dev, 9, ours=["fumehood", *words], bare=[direct, *words])
        yield "claude -p, one tool call / the binary alone", agent["ours"], agent["bare"], "ms", "<= 1.25x"
        cat = ["sh", "-c", "printf ready; cat >/dev/null"]
        keys = times(
            dev, 5, ours={"argv": [*TRUE[:2], *cat], "keys": 200}, bare={"argv": [*dev.exec[engine], *cat], "keys": 200}
        )
        yield "keystroke echo / exec -it", keys["ours"], keys["bare"], "ms", "<= 2x"
        flood = ["sh", "-c", "yes 'a line of a long build log, of the usual length' | head -c 30M"]
        poured = times(dev, 5, ours=[*TRUE[:2], *flood], bare=[*dev.exec[engine], *flood])
        yield "30 MB of terminal output / exec -it", poured["ours"], poured["bare"], "ms", "<= 1.2x"


def _cpu_milliseconds(processes):
    """The scheduler's own count, which is finer than the clock's ticks."""
    counts = (file for one in processes for file in Path(f"/proc/{one.pid}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in counts) / 1e6


def idle(engine):
    with desk(engine) as dev:
        dev.inside("true")
        time.sleep(8)
        (status,) = dev.status()
        tops = [psutil.Process(status["keeper"]), psutil.Process(dev.inspect()["State"]["Pid"]).parent()]
        tops += [
            one
            for one in psutil.process_iter(["cmdline"])
            if f"--name={status['container']}" in (one.info["cmdline"] or [])
        ]
        processes = {one for top in tops for one in (top, *top.children(recursive=True))}
        before = _cpu_milliseconds(processes)
        time.sleep(10)
        yield "idle CPU in 10 s", _cpu_milliseconds(processes) - before, None, "ms", "0"
        yield (
            "idle memory (PSS), with the engine's client",
            sum(one.memory_full_info().pss for one in processes) / 1e6,
            None,
            "MB",
            "<= 100",
        )


def packages():
    """Debian's, that the features' scenarios and benchmarks need."""
    return [name for feature in FEATURES.values() for name in feature.PACKAGES]


SUITES = {suite.__name__: suite for suite in (launch, large, work, idle)} | {
    name: feature.bench for name, feature in FEATURES.items()
}


def report(suites, engines):
    for engine in engines if suites else ():
        print(f"\n{engine}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
        rows = [("", "OURS", "BASELINE", "RATIO", "TARGET")]
        for what, ours, baseline, unit, target in (row for suite in suites for row in SUITES[suite](engine)):
            beside = (f"{baseline:.4g} {unit}", f"{ours / baseline:.2f}x") if baseline else ("", "")
            rows.append((what, f"{ours:.4g} {unit}", *beside, target))
        print(table(rows), flush=True)
