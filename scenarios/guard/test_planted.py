"""Each case is planted from inside, and the host's real program then runs. Its control has no guard."""

import json

import pytest

from harness import lab
from harness.guard_cases import CASES, host_claude, with_helpers
from harness.workstation import Workstation


@pytest.fixture(scope="module", params=lab.ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def dev(engine):
    """The controls are folders of its project, so that they share one sandbox."""
    workstation = Workstation(engine)
    workstation.git_project()
    yield workstation
    workstation.close()


def fires(dev, case, folder, project, *flags):
    marker = dev.home / f"{case.name}{len(flags)}.marker"
    dev.sh(with_helpers(f"repository .; {case.before}", marker), cwd=folder)
    # A step may fail because the guard has already undone the one before.
    dev.inside(with_helpers(f"cd {folder}; set +e; {case.plant}; true", marker), *flags, cwd=project)
    assert not marker.exists()
    env = {}
    if "claude" in case.trigger:
        env = host_claude(dev)
        dev.write(".claude.json", {"projects": {str(folder): {"hasTrustDialogAccepted": True}}})
    dev.sh(case.trigger, cwd=folder, env=env | {"EDITOR": "true"}, check=None)
    return marker.exists()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_host_runs_nothing_planted(dev, case):
    controls = dev.folder("controls")
    assert fires(dev, case, dev.folder(controls / case.name), controls, "--no-guard")
    project = dev.folder(f"src/{case.name}")
    try:
        assert not fires(dev, case, project, project)
        assert json.loads(dev.fumehood("review", "--json", cwd=project).stdout)
    finally:
        dev.fumehood("stop", cwd=project)
