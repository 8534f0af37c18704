"""Users' text stays text, in the script that runs inside, in the engine's arguments and on the terminal."""

import csv
import os
import subprocess
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from fumehood import container, inside, request
from fumehood.dirs import Dirs
from fumehood.engine import Facts
from fumehood.host import Host, Identity
from fumehood.messages import harmless
from fumehood.plan import make_plan
from fumehood.repository import Repository
from fumehood.settings.all import Settings

HOME = Path("/home/me")
ENGINE = Facts(
    "docker", "/bin/docker", "", "26.1", "amd64", False, False, "runc", "bridge", "", "", 8, 10 << 30, *[True] * 3
)
HOST = Host(
    project=HOME / "app",
    project_file=HOME / "app/.fumehood.toml",
    dirs=Dirs(HOME, *(Path("/state", name) for name in ("config", "data", "cache", "run"))),
    user=Identity("me", 1000, 1000, (("me", 1000),), HOME),
    engine=ENGINE,
    image="image",
    repository=Repository(),
    installed_in_project=(),
    mounts=(),
    credentials=(),
    needed=(),
)
raw = st.binary().map(lambda data: data.replace(b"\0", b""))


@settings(max_examples=50)
@given(st.lists(raw), raw)
def test_the_script_delivers_every_byte(words, value):
    argv = ["sh", "-c", 'for word in "$VALUE" "$@"; do printf "%s\\0" "$word"; done', "sh", *map(os.fsdecode, words)]
    script = request.script(make_plan(Settings({}), HOST), argv, {"VALUE": os.fsdecode(value)})
    script = script.replace(f". {inside.PROGRAMS}/environment\n".encode(), b"", 1)
    assert subprocess.run(["sh"], input=script, capture_output=True).stdout.split(b"\0")[:-1] == [value, *words]


@given(st.text("ab,\"'=:\n %é", min_size=1))
def test_no_project_name_adds_a_mount_option(name):
    project = HOME / name
    arguments = container.run_arguments(make_plan(Settings({"ro": True}), HOST._replace(project=project)), "name")
    rows = [next(csv.reader([word.removeprefix("--mount=")])) for word in arguments if word.startswith("--mount=")]
    assert ["type=bind", f"target={project}", f"source={project}", "ro=true"] in rows


@given(st.text())
def test_nothing_can_steer_the_terminal(text):
    assert harmless(text).replace("\n", "").replace("\t", "").isprintable()


def test_a_projects_file_cannot_raise_a_limit_above_its_default():
    wish = {"memory": 100 << 30, "cpus": 8.0}
    by_project = Settings(wish, dict.fromkeys(wish, (str(HOST.project_file),)))
    assert make_plan(by_project, HOST).limits == (8192, 8 << 30, 7)
    assert make_plan(Settings(wish), HOST).limits == (8192, 100 << 30, 8)
