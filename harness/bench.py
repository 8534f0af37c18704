"""Times fumehood beside the bare engine or the bare program. Each suite yields (what, ours, baseline, unit, target)."""

import importlib
import json
import os
import re
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from fumehood.views import table
from harness import mock_api, stopwatch
from harness.workstation import API_URL, FAKE_KEY, Workstation, plain_image

FEATURES = ("bridges", "egress", "guard")
TRUE = ["fumehood", "exec", "true"]
STOP = ["fumehood", "stop"]


def _times(dev, rounds, **commands):
    script = dev.write("stopwatch.py", Path(stopwatch.__file__).read_text())
    commands = {name: command if isinstance(command, dict) else {"argv": command} for name, command in commands.items()}
    return json.loads(dev.run("python", script, rounds, input=json.dumps(commands), timeout=1800).stdout)


@contextmanager
def _desk(engine):
    """A user with a git project and an API key, and an idle bare container on each engine to compare with."""
    with closing(Workstation(engine)) as dev:
        dev.env |= {"FUMEHOOD_YES": "1", "ANTHROPIC_API_KEY": FAKE_KEY}
        dev.git_project()
        dev.exec = {name: [name, "exec", "-it", dev.home.name] for name in {"docker", engine}}
        for name in dev.exec:
            dev.run(name, "run", "-d", "--rm", "--name", dev.home.name, "--entrypoint=sleep", plain_image(name), "inf")
        try:
            yield dev
        finally:
            for name in dev.exec:
                dev.run(name, "kill", dev.home.name)


def launch(engine):
    with _desk(engine) as dev:
        warm = _times(dev, 30, ours=TRUE, bare=[*dev.exec["docker"], "true"])
        yield "warm launch and exit / docker exec -it", warm["ours"], warm["bare"], "ms", "<= 0.75x"
        bare = [engine, "run", "--rm", "-it", "--entrypoint=true", dev.image]
        cold = _times(
            dev, 31, ours={"argv": TRUE, "before": STOP, "rest": 0.3}, bare={"argv": bare, "before": STOP, "rest": 0.3}
        )
        target = "<= 1.5x" if engine == "docker" else "<= 1.8x"
        yield f"cold launch / {engine} run --rm -it", cold["ours"], cold["bare"], "ms", target
        hook = {"argv": TRUE, "before": ["sh", "-c", "fumehood stop && fumehood warm"], "rest": 0.3}
        warmed = _times(dev, 7, ours=hook, bare=[*dev.exec["docker"], "true"])
        yield "first launch after the shell hook / docker exec -it", warmed["ours"], warmed["bare"], "ms", "<= 0.75x"


def large(engine):
    """2,000 files under ~/.claude, 1 GB of history, and a repository of 200,000 files."""
    with _desk(engine) as dev:
        for number in range(2000):
            dev.write(f".claude/skills/skill{number // 10}/{number}.md", "A skill.\n" * 50)
        history = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(dev.project))}"
        line = json.dumps({"cwd": str(dev.project), "text": "x" * 1000}) + "\n"
        for number in range(200):
            dev.write(f"{history}/{number}.jsonl", line * 5000)
        dev.sh(
            "for a in $(seq 2000); do mkdir d$a; (cd d$a; touch $(seq 100)); done; git add .; git commit -qm many",
            timeout=900,
        )
        warm = _times(dev, 30, ours=TRUE, bare=[*dev.exec["docker"], "true"])
        yield "warm launch, large set-up / docker exec -it", warm["ours"], warm["bare"], "ms", "<= 0.75x"


def work(engine):
    with _desk(engine) as dev:
        dev.env["ANTHROPIC_BASE_URL"] = API_URL
        dev.inside("cp -L /usr/local/bin/claude .")
        direct = str((dev.project / "claude").rename(dev.home / "claude"))
        words = ["--dangerously-skip-permissions", "-p", mock_api.prompt(("Bash", {"command": "true"}))]
        agent = _times(dev, 9, ours=["fumehood", *words], bare=[direct, *words])
        yield "claude -p, one tool call / the binary alone", agent["ours"], agent["bare"], "ms", "<= 1.25x"
        cat = ["sh", "-c", "printf ready; cat >/dev/null"]
        keys = _times(
            dev, 5, ours={"argv": [*TRUE[:2], *cat], "keys": 200}, bare={"argv": [*dev.exec[engine], *cat], "keys": 200}
        )
        yield "keystroke echo / exec -it", keys["ours"], keys["bare"], "ms", "<= 2x"
        flood = ["sh", "-c", "yes 'a line of a long build log, of the usual length' | head -c 30M"]
        poured = _times(dev, 5, ours=[*TRUE[:2], *flood], bare=[*dev.exec[engine], *flood])
        yield "30 MB of terminal output / exec -it", poured["ours"], poured["bare"], "ms", "<= 1.2x"


def idle(engine):
    with _desk(engine) as dev:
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
        before = sum(sum(one.cpu_times()[:2]) for one in processes)
        time.sleep(10)
        yield "idle CPU in 10 s", 1000 * (sum(sum(one.cpu_times()[:2]) for one in processes) - before), None, "ms", "0"
        yield (
            "idle memory (PSS), with the engine's client",
            sum(one.memory_full_info().pss for one in processes) / 1e6,
            None,
            "MB",
            "<= 100",
        )


def commands(engine):
    with _desk(engine) as dev:
        dev.inside("true")
        names = ("--version", "--help", "--dry-run", "status", "config", "doctor", "clean --list", "build", "verify")
        api = ["python", "-c", "import fumehood; fumehood.Sandbox('.').run(['true'], check=True)"]
        timed = _times(
            dev,
            3,
            **{f"fumehood {name}": ["fumehood", *name.split()] for name in names},
            **{"Python API, one command": api},
        )
        yield from ((name, took, None, "ms", "<= 10000" if "verify" in name else "") for name, took in timed.items())
        yield "fumehood stop", _times(dev, 3, stop={"argv": STOP, "before": TRUE})["stop"], None, "ms", ""
        for number in range(50):
            dev.inside("true", cwd=dev.folder(f"src/p{number}"))
        listed = _times(dev, 5, ours=["fumehood", "list"], bare=[engine, "ps"])
        yield f"list, 50 sandboxes / {engine} ps", listed["ours"], listed["bare"], "ms", ""


def _feature(name):
    return lambda engine: importlib.import_module(f"harness.{name}_bench").bench(engine)


SUITES = {suite.__name__: suite for suite in (launch, large, work, idle, commands)} | {
    name: _feature(name) for name in FEATURES
}


def report(suites, engines):
    for engine in engines:
        print(f"\n{engine}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
        rows = [("", "OURS", "BASELINE", "RATIO", "TARGET")]
        for what, ours, baseline, unit, target in (row for suite in suites for row in SUITES[suite](engine)):
            beside = (f"{baseline:.4g} {unit}", f"{ours / baseline:.2f}x") if baseline else ("", "")
            rows.append((what, f"{ours:.4g} {unit}", *beside, target))
        print(table(rows), flush=True)
