import json
import os
import re
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.commands.config import template
from fumehood.errors import UsageError
from fumehood.settings import sources, values
from fumehood.settings.declare import Origin
from fumehood.settings.trust import UntrustedError

HERE, HOME = Path("/here"), Path("/home/me")
ORIGIN = Origin("test", HERE, HOME)
CLEAN = 'ro = true\nengine = "docker"\nidle-timeout = 60\n'
text = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\x7f"))


def test_precedence_and_lists(context):
    files = {"user": 'pids = 900\nlogin = "a"\nclaude-arg = ["1"]\nengine = "docker"', "project": "pids = 800"}
    settings = context("--login=c", "--claude-arg=3", FUMEHOOD_LOGIN="b", FUMEHOOD_CLAUDE_ARG="'2 2'", **files).settings
    assert (settings.engine, settings.pids, settings.login, settings.claude_arg) == (
        "docker",
        800,
        "c",
        ("1", "2 2", "3"),
    )
    with pytest.raises(AttributeError):
        settings.ro = True


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n\n" + CLEAN.replace("\n", "  \n\n"),
        'RO = "Yes"\nEngine = "Docker"\nidle_timeout = "1m"',
    ],
)
def test_files_as_people_save_them(context, saved):
    assert context(user=saved).settings.values == context(user=CLEAN).settings.values != {}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("mounts = []", "there is no setting `mounts`.*did you mean `mount`"),
        ('engine = "podmen"', "`engine` cannot be 'podmen'.*did you mean `podman`"),
        ("memory = 8", "`memory` cannot be '8'.*such as 512m"),
        ("engine = docker", "is not valid TOML.*line 1"),
        ("[fumehood]\nro = true", "is a table"),
        ("ro = [true]", "wrong kind of value"),
        ("ro = true\nRO = false", "set twice"),
        ('env = ["A=\\u0000"]', "NUL"),
        ("ro = true".encode("utf-16"), "not UTF-8"),
        ("#" * 70_000, "larger than 64 KiB"),
        ("a = " + "[" * 30_000, "is not valid TOML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_name_the_file_the_key_and_the_fix(context, content, said):
    with pytest.raises(UsageError) as caught:
        _ = context(user=content).settings
    assert re.search(f"config.toml.*{said}", f"{caught.value.problem} {caught.value.hint}")


@pytest.mark.parametrize("plant", [os.mkfifo, lambda path: os.symlink("/etc/passwd", path), os.mkdir])
def test_a_projects_file_must_be_a_plain_one(context, home, plant):
    plant(home / "app/.fumehood.toml")
    with pytest.raises(UsageError, match=r"link|not a plain file"):
        _ = context().settings


@pytest.mark.parametrize(
    "line", ["ro = true", "pids = 100", "allow-lan = false", "no-import = true", "idle-timeout = 5"]
)
def test_a_project_may_tighten(context, line):
    assert context(project=line).settings.values


@pytest.mark.parametrize(
    "line",
    [
        *("ro = false", "pids = 9000", "idle-timeout = 0", "yes = true", "auto = true", "allow-pkg = true"),
        *('network = "lan"', 'allow = ["nas"]', 'mount = ["~/x"]', 'env = ["A"]', 'image = "x"', 'with = ["go"]'),
        *('engine-arg = ["-v"]', 'claude-arg = ["x"]', 'login = "work"', 'share-config = "all"', 'role = ["r"]'),
    ],
)
def test_anything_else_needs_trust_in_that_content(context, line):
    with pytest.raises(UntrustedError) as caught:
        _ = context(user="ro = true", project=line).settings
    caught.value.file.trust()
    assert line.split()[0] in context().settings.values
    with pytest.raises(UntrustedError):
        _ = context(project=line + "\n# changed").settings


def test_the_template_is_empty_until_uncommented_and_has_every_setting():
    assert sources.from_file(template().encode(), HERE / "config.toml", HOME) == []
    assert re.findall(r"^# ([a-z-]+) = ", template(), re.M) == list(sources.DECLARED)


@given(st.lists(text, min_size=1))
def test_a_flag_a_variable_and_a_key_say_the_same(words):
    read = (
        sources.from_flags([("claude-arg", word) for word in words], HERE, HOME),
        sources.from_variables({"FUMEHOOD_CLAUDE_ARG": shlex.join(words)}, HERE, HOME),
        sources.from_file(f"claude-arg = {json.dumps(words, ensure_ascii=False)}".encode(), HERE / "f", HOME),
    )
    assert [sources.merge(entries).claude_arg for entries in read] == [tuple(words)] * 3


@given(st.sampled_from(list(sources.DECLARED)), text)
def test_any_value_is_taken_or_refused_clearly(key, value):
    try:
        assert sources.from_flags([(key, value)], HERE, HOME)
    except UsageError as error:
        assert sources.DECLARED[key].flag in error.problem
        assert error.hint


@pytest.mark.parametrize(
    ("written", "source", "target", "writable"),
    [
        ("~/a", "/home/me/a", "/home/me/a", False),
        ("../a:RW", "/a", "/a", True),
        ("a:b://c/../d:ro", "/here/a:b", "/d", False),
        ("/a:~/b:rw", "/a", "/home/me/b", True),
    ],
)
def test_mounts(written, source, target, writable):
    assert values.mount(written, ORIGIN) == (Path(source), Path(target), writable)


paths = st.lists(st.text("ab :,\"'\n%~", min_size=1).map(lambda name: f"{name}x"), min_size=1).map(
    lambda parts: Path("/", *parts)
)


@given(paths, paths, st.booleans())
def test_a_mount_reads_back_as_it_is_shown(source, target, writable):
    request = values.MountRequest(source, target, writable)
    assert values.mount(str(request), ORIGIN) == request
