"""Everything that a developer of fumehood runs. `invoke --list` shows it; `./bootstrap TASK` installs what it needs."""

import importlib
import shlex
import shutil
import sys
from contextlib import contextmanager

from invoke import Exit, task

from fumehood import cli
from harness import bench as benchmarks
from harness import image_tasks, lab, settings_page
from harness.image_tasks import test_image, update_pins

__all__ = ["test_image", "update_pins"]

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"


def _fumehood(*argv):
    raise Exit(code=cli.main(list(argv)))


@contextmanager
def _in_the_lab():
    lab.up()
    try:
        yield
    finally:
        lab.down()


@task(help={"args": "fumehood's arguments, as one string"})
def run(c, args=""):
    """Run fumehood from this checkout."""
    _fumehood(*shlex.split(args))


@task(help={"arch": "amd64 or arm64", "engine": "podman or docker", "args": "more of `fumehood build`'s arguments"})
def build(c, arch=None, engine="auto", args=""):
    """Build the image."""
    _fumehood("build", f"--engine={engine}", *([f"--arch={arch}"] if arch else []), *shlex.split(args))


@task
def packages(c):
    """Print the Debian packages that the tests need."""
    of_features = (importlib.import_module(f"harness.{name}_bench").PACKAGES for name in benchmarks.FEATURES)
    wanted = {*lab.PACKAGES, *image_tasks.PACKAGES, *(name for names in of_features for name in names)}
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


def _scenarios(c, selection, report):
    c.run(f"{PYTEST} -n 3 --dist worksteal --durations 10 --junitxml=reports/{report}.xml {selection}", in_stream=False)


@task(pre=[lint])
def test(c):
    """Lint, then run the runner's own tests, then the scenarios on both engines."""
    c.run(f"{PYTEST} tests", in_stream=False)
    with _in_the_lab():
        for engine in (*lab.ENGINES, "rootless-docker"):
            lab.image(engine, "--with=none")  # Once, and not against some test's time limit.
        _scenarios(c, "-m 'not nightly' scenarios", "scenarios")


@task(help={"seed": "decides every random choice", "rounds": "how many random faults on each engine"})
def stress(c, seed=1, rounds=40):
    """Race launches, kill things at random, and check that nothing is left or damaged."""
    with _in_the_lab():
        c.run(
            f"{PYTEST} scenarios/stress", env={"STRESS_SEED": str(seed), "STRESS_ROUNDS": str(rounds)}, in_stream=False
        )


@task(help={"only": f"some of {', '.join(benchmarks.SUITES)}, image; with commas", "engine": "podman or docker"})
def bench(c, only="", engine=""):
    """Time fumehood beside its alternatives, in one run."""
    suites, engines = only.split(",") if only else [*benchmarks.SUITES, "image"], (engine,) if engine else lab.ENGINES
    if unknown := set(suites) - {*benchmarks.SUITES, "image"}:
        raise Exit(f"there is no benchmark {', '.join(unknown)}")
    lab.up()
    benchmarks.report([suite for suite in suites if suite != "image"], engines)
    if "image" in suites:
        image_tasks.bench_image(engines)


@task
def nightly(c):
    """Everything, from an empty cache: both architectures, the slow scenarios, the long stress run, stale pins."""
    lab.down()
    shutil.rmtree(lab.ROOT, ignore_errors=True)
    lint(c)
    test(c)
    with _in_the_lab():
        _scenarios(c, "-m nightly scenarios", "nightly")
        for arch in ("amd64", "arm64"):
            test_image(c, arch=arch)
        image_tasks.pins_behind()
    stress(c)


@task
def docs(c):
    """Rewrite the table of settings from their declarations."""
    settings_page.PAGE.write_text(settings_page.current())
