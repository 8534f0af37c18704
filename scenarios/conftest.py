"""Scenarios run the installed wheel as an unprivileged user of the lab, on real engines. A missing one is a failure."""

import os
import tempfile
from pathlib import Path

import pytest

from harness import image_company, lab
from harness.workstation import Workstation


@pytest.fixture(scope="session", autouse=True)
def _lab():
    lab.up()


@pytest.fixture(params=lab.ENGINES)
def engine(request):
    """For rootless docker too: `@pytest.mark.parametrize("engine", [*lab.ENGINES, "rootless-docker"])`."""
    return request.param


@pytest.fixture
def workstation(engine):
    """Makes workstations, and clears them away after the test."""
    made = []

    def make(**options):
        made.append(Workstation(engine, **options))
        return made[-1]

    yield make
    for one in made:
        one.close()


@pytest.fixture
def dev(workstation):
    return workstation()


@pytest.fixture(scope="module")
def company():
    """A proxy, a private CA and mirrors, for builds on the sealed workstation."""
    with tempfile.TemporaryDirectory(dir=lab.ROOT, prefix="company-") as folder:
        os.chmod(folder, 0o755)
        with image_company.company(Path(folder)) as running:
            yield running


def pytest_addoption(parser):
    parser.addoption("--engine", choices=lab.ENGINES, help="run the scenarios on this engine alone")


def pytest_collection_modifyitems(config, items):
    if only := config.getoption("--engine", None):
        items[:] = [
            item
            for item in items
            if getattr(item, "callspec", None) is None or item.callspec.params.get("engine", only).endswith(only)
        ]
