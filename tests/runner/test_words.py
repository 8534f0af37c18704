import pytest
from hypothesis import given
from hypothesis import strategies as st

from fumehood.commands import COMMANDS
from fumehood.errors import UsageError
from fumehood.settings.sources import DECLARED
from fumehood.settings.words import split

FLAGS = [setting.flag for setting in DECLARED.values()]
any_words = st.lists(st.one_of(st.text(), st.sampled_from([*FLAGS, *COMMANDS, "--", "--help", "--ro=false"])))


@pytest.mark.parametrize(
    ("argv", "command", "options", "rest"),
    [
        ([], "run", [], []),
        (["--engine", "docker", "-p", "hi", "--ro"], "run", [("engine", "docker"), ("ro", "true")], ["-p", "hi"]),
        (["--env=A=b", "-C", "--ro"], "run", [("env", "A=b"), ("directory", "--ro")], []),
        (["--r", "--roo"], "run", [], ["--r", "--roo"]),
        (["--", "doctor"], "run", [], ["doctor"]),
        (["-p", "--", "--ro"], "run", [], ["-p", "--", "--ro"]),
        (["--ro", "status"], "run", [("ro", "true")], ["status"]),
        (["stop", "abc"], "run", [], ["stop", "abc"]),
        (["stop", "-C", "x", "--all"], "stop", [("directory", "x")], ["--all"]),
        (["exec", "--ro", "ls", "--ro"], "exec", [("ro", "true")], ["ls", "--ro"]),
        (["mcp", "--help"], "run", [], ["mcp", "--help"]),
        (["--help"], "help", [], []),
    ],
)
def test_split(argv, command, options, rest):
    assert split(argv) == (command, tuple(options), tuple(rest))


@pytest.mark.parametrize("argv", [["-p", "--allow-lan"], ["--ro", "-p", "--ro=false"], ["--mount"]])
def test_refused(argv):
    with pytest.raises(UsageError):
        split(argv)


@given(any_words)
def test_after_a_double_dash_nothing_is_ours(words):
    assert split(["--", *words]) == ("run", (), tuple(words))


@given(any_words)
def test_no_prompt_can_widen_the_sandbox(words):
    try:
        options = split(["-p", *words]).options
    except UsageError:
        return
    assert not any(DECLARED[key].widens or (text != "true" and not DECLARED[key].metavar) for key, text in options)
