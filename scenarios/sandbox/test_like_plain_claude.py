"""Arguments, streams, signals and the terminal behave as if there were no sandbox."""

import json
import os
import signal

import pexpect
import pytest

from harness import lab

PRINT_ARGUMENTS = "import json, os, sys; print(json.dumps([os.fsencode(word).hex() for word in sys.argv[1:]]))"
PROMPT = "host> "


def test_arguments_arrive_byte_for_byte(dev):
    words = [b"", b"a b", b'it\'s "so"', b"two\nlines\n", b"$(touch x) `id` ${HOME}", b"--ro", b"*", b"\\", b"%h ~"]
    words += ["é中😀".encode(), bytes(range(1, 256)), *[b"x" * 100_000] * 8]
    printed = dev.fumehood("exec", "python3", "-c", PRINT_ARGUMENTS, *words).stdout
    assert [bytes.fromhex(word) for word in json.loads(printed)] == words


def test_claude_codes_arguments_mix_with_ours(dev):
    dev.inside(
        r"""mkdir -p ~/.local/bin; cd ~/.local/bin; printf '#!/bin/sh\nprintf "[%%s]" "$@"' > claude; chmod +x *"""
    )
    assert dev.fumehood("-p", "", "--no-autobuild", "--model", "m").stdout == "[-p][][--model][m]"
    assert dev.fumehood("--", "doctor", "--ro").stdout == "[doctor][--ro]"
    assert dev.fumehood("stop", "abc123").stdout == "[stop][abc123]"
    assert "comes after Claude Code's first argument" in dev.refusal("-p", "--allow-lan")


def test_pipes_are_binary_clean_and_apart(dev):
    data = os.urandom(3 << 20) + b"\n~.\x10\x11\r\n\x04\x03"
    done = dev.fumehood("exec", "sh", "-c", "cat; printf oops >/dev/stderr", input=data, text=False)
    assert done.stdout == data
    assert done.stderr.endswith(b"oops")
    assert not dev.works("[ -t 0 ] || [ -t 1 ] || [ -t 2 ]")


def test_a_closed_pipe_ends_the_command(dev):
    assert dev.sh('fumehood exec yes | head -1; echo "${PIPESTATUS[0]}"') == "y\n141"
    assert dev.sh('fumehood exec sh -c "echo 1; sleep 0.5; exit 7" | head -1; echo "${PIPESTATUS[0]}"') == "1\n7"
    assert dev.sh("yes | fumehood exec head -1") == "y"


def test_exit_statuses(dev):
    for script, status in {
        "exit 0": 0,
        "exit 3": 3,
        "exit 255": 255,
        "kill -TERM $$": 143,
        "kill -KILL $$": 137,
    }.items():
        dev.fumehood("exec", "sh", "-c", script, check=status)
    assert "no-such-program" in dev.fumehood("exec", "no-such-program", check=127).stderr
    assert dev.refusal("exec") == "fumehood: exec needs a command\n  hint: write `fumehood exec -- CMD...`\n"


def test_a_command_that_leaves_a_child_behind_still_returns(dev):
    dev.session()
    assert dev.inside("sleep 600 & echo done") == "done"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_signals_reach_the_command(dev, name):
    session = dev.session(script=f"trap 'echo caught; exit 9' {name}; echo set; while :; do sleep 0.05 & wait; done")
    assert session.stdout.readline() == "set\n"
    session.send_signal(getattr(signal, f"SIG{name}"))
    assert (session.stdout.read(), session.wait()) == ("caught\n", 9)


def test_killing_a_launcher_ends_its_command_and_no_other(dev):
    bystander = dev.session()
    victim = dev.session(script="trap '' HUP TERM; sleep 6001; true")
    lab.wait_until(lambda: dev.works("pgrep -fx 'sleep 6001'"), "the command runs")
    victim.kill()
    lab.wait_until(lambda: not dev.works("pgrep -fx 'sleep 6001'"), "the command has ended")
    assert bystander.communicate("still here\n")[0] == "still here\n"


@pytest.fixture
def shell(dev):
    """An interactive shell on the host."""
    dev.fumehood("exec", "true")
    terminal = dev.terminal("bash", "--norc", env={"PS1": PROMPT, "FUMEHOOD_YES": "1"})
    terminal.expect_exact(PROMPT)
    return terminal


def enter(shell, command):
    shell.sendline(command)
    shell.expect_exact(PROMPT)
    return shell.before


def test_a_terminal_resizes_and_passes_every_key(shell):
    shell.sendline(
        """fumehood exec bash -c 'trap "stty size; seen=1" WINCH; stty size; until [ $seen ]; do sleep 0.05; done; """
        """stty raw -echo; echo RAW$?; head -c6 | od -An -tx1'"""
    )
    shell.expect_exact("40 160")
    shell.setwinsize(30, 100)
    shell.expect_exact("30 100")
    shell.expect(r"RAW\d")
    shell.send("\r~.\x10\x11\x03")
    shell.expect_exact("0d 7e 2e 10 11 03")
    shell.expect_exact(PROMPT)


def test_ctrl_c(shell):
    for redirection in ("", "</dev/null"):
        # Perl leaves SIGINT to the kernel. A shell or Python can miss one that comes just before it waits.
        shell.sendline(f"fumehood exec perl -le '$|=1; print 6*7; sleep 600' {redirection}")
        shell.expect_exact("42")
        shell.sendintr()
        shell.expect_exact(PROMPT)
        assert "status=130" in enter(shell, "echo status=$?")


@pytest.mark.parametrize("pipe", ["", "| cat"])
def test_ctrl_z_and_fg(dev, shell, pipe):
    shell.sendline(f"fumehood exec sh -c 'echo $((6*7)); read line; echo got-$line' {pipe}")
    shell.expect_exact("42")
    shell.sendcontrol("z")
    shell.expect_exact("Stopped")
    shell.expect_exact(PROMPT)
    assert " icanon" in enter(shell, "stty -a")
    lab.wait_until(lambda: dev.works("pgrep --runstates T -x sh"), "the command is stopped")
    shell.sendline("fg")
    lab.wait_until(lambda: not dev.works("pgrep --runstates T -x sh"), "the command runs again")
    shell.sendline("it")
    shell.expect_exact("got-it")


def test_typing_reaches_a_command_whose_output_is_piped(shell):
    assert "141" in enter(shell, "fumehood exec yes | head -1; echo ${PIPESTATUS[0]}")
    shell.sendline("fumehood exec sh -c 'echo $((6*7)); wc -l' | cat")
    shell.expect_exact("42")
    shell.send("one\ntwo\nthree\n\x04")
    shell.expect_exact("3\r\n")


def test_stderr_stays_apart_in_a_terminal(dev, shell):
    shown = enter(shell, "fumehood exec sh -c '[ -t 1 ] && echo out$?; [ -t 2 ] || echo err$? >&2' 2>log")
    assert "out0" in shown
    assert "err1" not in shown
    assert (dev.project / "log").read_text() == "err1\n"


def test_the_terminal_is_restored_when_the_sandbox_is_stopped(dev, shell):
    shell.sendline("fumehood exec sh -c 'echo $((6*7)); sleep 600'")
    shell.expect_exact("42")
    dev.fumehood("stop")
    shell.expect_exact("fumehood: the sandbox was stopped")
    shell.expect_exact(PROMPT)
    assert " icanon" in enter(shell, "stty -a")


def test_claude_code_opens_suspends_and_resumes(dev):
    trusted = {str(dev.project): {"hasTrustDialogAccepted": True}}
    dev.write(".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    env = {"PS1": PROMPT, "CLAUDE_CODE_OAUTH_TOKEN": "fake", "ANTHROPIC_BASE_URL": "http://internet.test:8080"}
    shell = dev.terminal("bash", "--norc", env=env)
    shell.sendline("fumehood --yes --permission-mode default hello")
    shell.expect_exact("credential")
    shell.sendcontrol("z")
    shell.expect_exact("Stopped")
    shell.sendline("fg")
    lab.wait_until(lambda: not dev.works("pgrep --runstates T claude", env=env), "Claude Code runs again")
    while shell.expect_exact(["fumehood --resume", pexpect.TIMEOUT], timeout=0.5):
        shell.sendcontrol("c")
    shell.expect_exact(PROMPT)
