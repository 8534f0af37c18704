"""A guard on a real repository, with no engine: the test itself plays the sandbox."""

import os
import subprocess

import pytest

from fumehood.context import Call, Context
from fumehood.guard import survey, watch
from fumehood.guard.guard import Guard


class Project:
    def __init__(self, home):
        self.path = home / "app"
        self.path.mkdir()
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(home)}
        (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.test\n[init]\ndefaultBranch = main\n")
        self.context = Context(Call([], str(self.path), self.env, 0o022, os.getgid(), [], (False, False, False)))
        self.guards = []
        self.sh("git init -q; echo one >file; git add file; git commit -qm one")

    def sh(self, script):
        done = subprocess.run(["bash", "-ec", script], cwd=self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def guard(self):
        self.guards.append(Guard(self.context, self.path))
        self.guards[-1].begin()
        return self.guards[-1]

    def session(self, script):
        """What is held after a session that runs the script."""
        guard = self.guard()
        self.sh(script)
        guard.end()
        return {held.path: held.state for held in guard.ledger.held()}


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    for guard in made.guards:
        guard.survey.watcher.close()


@pytest.fixture(params=["watching", "polling"])
def either_watcher(request, monkeypatch):
    if request.param == "polling":
        monkeypatch.setattr(survey, "watcher", watch.Poller)
