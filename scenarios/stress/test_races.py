"""Launches that race each other, and the idle timeout."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.stress import LONG, ROUNDS, SECONDS

pytestmark = pytest.mark.timeout(SECONDS)


def test_many_launches_at_once(dev):
    launches, projects = (50, 20) if LONG else (16, 3)
    with ThreadPoolExecutor(launches) as pool:
        assert list(pool.map(lambda n: dev.inside(f"echo {n}"), range(launches))) == [str(n) for n in range(launches)]
        assert len(dev.containers()) == 1
        folders = [dev.folder(f"src/p{number}") for number in range(projects)]
        assert list(pool.map(lambda folder: dev.inside("pwd", cwd=folder), folders)) == list(map(str, folders))
    dev.fumehood("stop", "--all")


def test_launches_race_the_idle_timeout(dev, dice):
    for number in range(ROUNDS):
        assert dev.inside(f"echo {number}", "--idle-timeout", "0.1") == str(number)
        time.sleep(dice.uniform(0, 0.15))
