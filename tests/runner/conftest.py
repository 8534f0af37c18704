import pytest
from hypothesis import settings

from fumehood.context import Call, Context

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("quick")


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/app").mkdir(parents=True)
    return tmp_path.resolve() / "home"


@pytest.fixture
def context(home):
    """Makes the context of a call from ~/app, with these settings files."""

    def make(*argv, user=None, project=None, **env):
        for path, content in ((home / ".config/fumehood/config.toml", user), (home / "app/.fumehood.toml", project)):
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", **env}
        return Context(Call(list(argv), str(home / "app"), env, 0o022, 1000, [], (False, False, False)))

    return make
