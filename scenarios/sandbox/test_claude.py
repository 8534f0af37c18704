"""The real Claude Code, at work in the sandbox against the mock API."""

import json
import re

import psutil
import pytest

from harness import lab, servers
from harness.workstation import API_URL, FAKE_KEY


@pytest.mark.parametrize("engine", [*lab.ENGINES, "rootless-docker"])
def test_edits_the_project_through_real_tool_calls(dev):
    report = dev.claude(
        ("Write", {"file_path": f"{dev.project}/made.txt", "content": "by the agent\n"}),
        ("Bash", {"command": "cat made.txt; hostname"}),
    )
    assert (dev.project / "made.txt").read_text() == "by the agent\n"
    assert (dev.project / "made.txt").stat().st_uid == dev.user.uid
    assert report["results"][1] == "by the agent\nfumehood"
    assert report["credential"] == FAKE_KEY


def test_permission_prompts_stay_on(dev):
    env = {"ANTHROPIC_BASE_URL": API_URL, "ANTHROPIC_API_KEY": FAKE_KEY}
    call = {"name": "Write", "input": {"file_path": f"{dev.project}/made.txt", "content": "x"}}
    words = ("--permission-mode", "default", "-p", f"Do this.\nCALL {json.dumps(call)}")
    assert "permission" in dev.fumehood(*words, env=env).stdout
    assert not (dev.project / "made.txt").exists()
    assert "claude --permission-mode auto" in dev.fumehood("--auto", "--dry-run").stdout
    assert "permission" not in dev.fumehood("--dry-run").stdout


def test_an_oauth_token_works(dev):
    report = dev.claude(env={"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "fake-oauth-token"})
    assert report["credential"] == "Bearer fake-oauth-token"


@pytest.mark.parametrize("host", ["localhost", "nas.test"])
def test_the_users_own_gateway_works_wherever_it_is(dev, host):
    assert dev.claude(env={"ANTHROPIC_BASE_URL": f"http://{host}:{servers.API_PORT}"})["credential"] == FAKE_KEY


def test_no_key_shows_in_a_command_line_or_inspect_or_dry_run(dev):
    keys = {"ANTHROPIC_API_KEY": f"key-{dev.home.name}-a", "CLAUDE_CODE_OAUTH_TOKEN": f"key-{dev.home.name}-b"}
    dev.session(env=keys)
    seen = json.dumps(dev.inspect()) + dev.fumehood("--dry-run", env=keys).stdout + json.dumps(dev.status())
    seen += "".join(str(process.info["cmdline"]) for process in psutil.process_iter(["cmdline"]))
    assert "ANTHROPIC_API_KEY" in seen
    assert f"key-{dev.home.name}" not in seen


def test_history_persists_and_the_hosts_config_is_untouched(dev):
    dev.write(".claude/settings.json", {})
    before = {path: path.stat().st_mtime_ns for path in (dev.home / ".claude").rglob("*")}
    dev.claude(prompt="the password is swordfish")
    dev.fumehood("stop")
    assert "swordfish" in dev.claude(prompt="REPEAT", words=["--continue"])["heard"]
    assert {path: path.stat().st_mtime_ns for path in (dev.home / ".claude").rglob("*")} == before
    assert not (dev.home / ".claude.json").exists()


def test_its_own_sandbox_and_updater_are_off(dev):
    dev.write(".claude/settings.json", {"sandbox": {"enabled": True}})
    dev.write("src/app/.claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}})
    assert dev.claude(("Bash", {"command": "echo $DISABLE_AUTOUPDATER"}))["results"] == ["1"]
    assert dev.inside("jq .sandbox.enabled ~/.claude/settings.json") == "false"


def test_the_agent_is_told_about_its_sandbox(dev):
    heard = dev.claude(prompt="REPEAT", flags=["--allow", "nas.test:5432"])["heard"]
    assert "You run in a fumehood container" in heard
    assert "allow: nas.test:5432" in heard


def test_we_take_none_of_its_option_names(dev):
    def options(text):
        return set(re.findall(r"^  (?:(-\w), )?(--[\w-]+)?(?:, (--[\w-]+))?", text, re.M))

    theirs = {name for names in options(dev.fumehood("--", "--help").stdout) for name in names if name}
    ours = set(re.findall(r"^  (-[\w-]+)", dev.fumehood("--help").stdout, re.M))
    assert {"--model", "-p"} <= theirs
    assert {"--ro", "-C"} <= ours
    assert ours & theirs == set()
