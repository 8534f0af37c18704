"""Builds that are killed at random moments, and launches that race a rebuild. Each round takes a build's time."""

import time

import pytest

from harness import lab
from harness.image_employee import Employee
from harness.stress import CONFINED, ROUNDS, assert_nothing_is_left, finishes_clearly, processes_of, send

pytestmark = [pytest.mark.alone, pytest.mark.timeout(1800)]


@pytest.fixture
def employee(company, engine):
    made = Employee(company, engine)
    made.fumehood("update", "9.0.0")
    yield made
    try:
        assert_nothing_is_left(made)
        lab.wait_until(lambda: not made.ask("ps", "-aq", "--filter=name=fumehood-build-"), "no build container is left")
    finally:
        made.close()


def test_a_killed_build_changes_nothing(company, employee, dice):
    victims = {
        "the command": lambda words: "update" in words,
        "ansible": lambda words: "ansible.cli.playbook" in words,
        "the engine's client": lambda words: bool(words) and words[0].endswith(employee.engine),
    }
    started = time.monotonic()
    employee.fumehood("update", version := company.publish_claude("9.1.0"))
    whole = time.monotonic() - started
    for number in range(max(ROUNDS // 4, 1)):
        victim, delay = dice.choice(sorted(victims)), dice.uniform(0, whole)
        print(f"{victim} after {delay:.2f} s")
        build = employee.start("fumehood", "update", wanted := company.publish_claude(f"9.2.{number}"))
        time.sleep(delay)
        send(processes_of(employee, victims[victim]))
        finishes_clearly(build, right="", seconds=300)
        found = employee.inside("claude")
        assert found == wanted if build.returncode == 0 else found in (version, wanted)
        version = found
        employee.fumehood("stop")
    employee.fumehood("update", company.publish_claude("9.3.0"))
    assert employee.inside("claude") == "9.3.0"
    employee.fumehood("stop")


def test_launches_race_a_rebuild(company, employee):
    build, seen = employee.start("fumehood", "update", company.publish_claude("9.4.0")), []
    while build.poll() is None:
        seen.append(employee.inside(f"{CONFINED} >/dev/null; claude", "--idle-timeout", "0.1"))
    assert build.returncode == 0, build.stderr.read()
    seen.append(employee.inside("claude"))
    assert seen == sorted(seen) and set(seen) == {"9.0.0", "9.4.0"}
    employee.fumehood("stop")
