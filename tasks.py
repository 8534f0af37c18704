"""Everything that a developer of fumehood runs. `invoke --list` shows it; `./bootstrap TASK` installs what it needs.

Each task imports the harness for itself, since `invoke run` must not wait for it.
"""

import os
import shlex
import shutil
import sys
import time
from contextlib import contextmanager

from invoke import Exit, Failure, task

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
ARCH_AND_ENGINE = {"arch": "amd64 or arm64; another than the machine's is emulated", "engine": "podman or docker"}


@contextmanager
def _in_the_lab():
    from harness import lab

    lab.up()
    try:
        yield lab
    finally:
        lab.down()


@task(help={"args": "fumehood's arguments, as one string"})
def run(c, args=""):
    """Run fumehood from this checkout."""
    os.execv(sys.executable, [sys.executable, "-E", "-P", "-m", "fumehood", *shlex.split(args)])


@task(help={**ARCH_AND_ENGINE, "args": "more of `fumehood build`'s arguments"})
def build(c, arch=None, engine="auto", args=""):
    """Build the image."""
    from fumehood import cli

    if status := cli.main(["build", f"--engine={engine}", *([f"--arch={arch}"] if arch else []), *shlex.split(args)]):
        raise Exit(code=status)


@task
def packages(c):
    """Print the Debian packages that the tests need."""
    from harness import bench, image_tasks, lab

    wanted = {*lab.PACKAGES, *image_tasks.PACKAGES, *bench.packages()}
    if shutil.which("dockerd", path=lab.PATH):
        wanted.remove("docker.io")  # Docker's own packages conflict with Debian's.
    elif c.run("apt-cache show docker-cli", hide=True, warn=True, in_stream=False).stdout:
        wanted.add("docker-cli")
    print(*sorted(wanted))


@task
def lint(c):
    """Run ruff, mypy, shellcheck and ansible-lint."""
    scripts = "git grep -lIE '^#!.*[/ ](ba)?sh$|^# shellcheck shell=' -- ':!*.py' ':!*.md' ':!*.yml'"
    for command in ("ruff check", "ruff format --check", "mypy", f"{scripts} | xargs shellcheck", "ansible-lint -q"):
        c.run(command, echo=True, in_stream=False)


def _scenarios(c, markers, report):
    with _in_the_lab() as lab:
        for engine in (*lab.ENGINES, "rootless-docker"):
            lab.image(engine, "--with=none")  # Once, and not against some test's time limit.
        options = f"-n 3 --dist worksteal --durations 10 --junitxml=reports/{report}.xml"
        c.run(f"{PYTEST} {options} -m '{markers} and not alone' scenarios", in_stream=False)


@task
def test(c):
    """Lint, then run the runner's own tests, then the scenarios on both engines."""
    lint(c)
    c.run(f"{PYTEST} tests", in_stream=False)
    _scenarios(c, "not nightly", "scenarios")


@task
def test_slow(c):
    """Run the scenarios that are too slow for every change."""
    _scenarios(c, "nightly", "nightly")


@task(help=ARCH_AND_ENGINE)
def test_image(c, arch=None, engine="podman"):
    """Prove the image for one architecture, from its pins to its firewall."""
    from harness import image_tasks

    image_tasks.test_image(arch, engine)


@task
def test_newer(c):
    """Run `test` in a fresh Debian 13 root: podman 5 with pasta, and docker 26."""
    from harness import newer

    if not newer.run("test"):
        raise Exit(code=1)


@task(help={"seed": "decides every random choice", "rounds": "how many random faults on each engine"})
def stress(c, seed=1, rounds=40):
    """Race launches, kill things at random, and check that nothing is left or damaged."""
    with _in_the_lab():
        env = {"STRESS_SEED": str(seed), "STRESS_ROUNDS": str(rounds)}
        c.run(f"{PYTEST} --junitxml=reports/stress.xml scenarios/stress", env=env, in_stream=False)


@task(help={"only": "some of the suites in docs/benchmarks.md, with commas", "engine": "podman or docker"})
def bench(c, only="", engine=""):
    """Time fumehood beside its alternatives, in one run."""
    from harness import bench, image_tasks, lab

    known = [*bench.SUITES, "image"]
    suites, engines = only.split(",") if only else known, (engine,) if engine else lab.ENGINES
    if unknown := set(suites) - set(known):
        raise Exit(f"there is no benchmark {', '.join(unknown)}; there are {', '.join(known)}")
    lab.up()
    bench.report([suite for suite in suites if suite != "image"], engines)
    if "image" in suites:
        image_tasks.bench_image(engines)


@task(iterable=["only"], help={"only": "move this pin alone; may be repeated"})
def update_pins(c, only):
    """Move the pins to their newest versions, checked against their publishers' digests."""
    from harness import image_tasks

    image_tasks.update_pins(only)


@task
def nightly(c):
    """Everything, from an empty cache: both architectures, newer engines, the long stress run, stale pins."""
    from harness import image_tasks, lab, newer

    lab.down()
    for cache in (lab.ROOT, newer.ROOT):
        shutil.rmtree(cache, ignore_errors=True)
    steps = {
        "test": lambda: test(c),
        "test-slow": lambda: test_slow(c),
        "stress": lambda: stress(c),
        "test-image --arch amd64": lambda: test_image(c, "amd64"),
        "test-image --arch arm64": lambda: test_image(c, "arm64"),
        "pins that are behind": image_tasks.pins_behind,
        "test-newer": lambda: test_newer(c),
    }
    rows = []
    for name, step in steps.items():
        started, outcome = time.monotonic(), "passed"
        try:
            step()
        except (Exit, Failure):  # One night should show every failure.
            outcome = "FAILED"
        rows.append(f"{name:26}{outcome}{(time.monotonic() - started) / 60:5.0f} min")
    lab.down()
    print("", *rows, sep="\n")
    if any("FAILED" in row for row in rows):
        raise Exit(code=1)


@task
def docs(c):
    """Rewrite the table of settings from their declarations."""
    from harness import settings_page

    settings_page.PAGE.write_text(settings_page.current())
