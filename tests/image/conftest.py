import shutil

import pytest

from fumehood.context import Call, Context
from fumehood.dirs import ROLES
from fumehood.image import spec, stages


@pytest.fixture
def context_for(tmp_path):
    """Makes the context of a call in a new home folder. None of these tests reaches an engine."""

    def make(*flags, project="project", **env):
        (tmp_path / project).mkdir(exist_ok=True)
        env = {"HOME": str(tmp_path / "home"), "XDG_RUNTIME_DIR": str(tmp_path), **env}
        return Context(Call(["build", *flags], str(tmp_path / project), env, 0o022, 0, [], (False, False, False)))

    return make


@pytest.fixture
def roles(tmp_path, monkeypatch):
    """A copy of the roles, to edit."""
    copy = shutil.copytree(ROLES, tmp_path / "roles")
    for module in (spec, stages):
        monkeypatch.setattr(module, "ROLES", copy)
    return copy
