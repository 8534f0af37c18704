"""The guard during and after a session, its report, and the work that it must leave alone."""

import json
import os
import signal

import pytest

from harness import lab
from harness.workstation import API_URL, FAKE_KEY

PLANT = "git config core.fsmonitor 'touch planted'"
SERVER = '{"mcpServers": {"x": {"command": "true"}}}'


@pytest.fixture
def dev(workstation):
    made = workstation()
    made.git_project()
    return made


def held(dev, **options):
    return {item["path"]: item for item in json.loads(dev.fumehood("review", "--json", **options).stdout)}


def planted(dev):
    return "planted" in (dev.project / ".git/config").read_text()


def test_it_acts_during_the_session_and_after_any_kill(dev):
    session = dev.session(
        script=f"{PLANT}; echo done; read -r; touch .git/index.lock; echo '{SERVER}' >.mcp.json; echo done; cat"
    )
    assert session.stdout.readline() == "done\n"
    lab.wait_until(lambda: not planted(dev), "the config is restored")
    print(file=session.stdin, flush=True)
    assert session.stdout.readline() == "done\n"
    session.kill()
    lab.wait_until(lambda: not (dev.project / ".mcp.json").exists(), "what had waited for git is set aside")
    (dev.project / ".git/index.lock").unlink()
    assert ".mcp.json: set aside" in dev.fumehood("exec", "--", "true").stderr

    session = dev.session(script=f"read -r; {PLANT}; echo done; cat")
    keeper = dev.status()[0]["keeper"]
    os.kill(keeper, signal.SIGSTOP)
    print(file=session.stdin, flush=True)
    assert session.stdout.readline() == "done\n"
    os.kill(keeper, signal.SIGKILL)
    session.wait()
    assert planted(dev)
    assert ".git/config: set aside" in dev.fumehood("review", "--json").stderr
    assert not planted(dev)


def test_review_shows_accepts_and_discards(dev):
    script = rf"""{PLANT}; git remote add origin https://internet.test/x; printf '\033[2Jx' >.mcp.json
        echo 'ro = true' >.fumehood.toml; mkdir .vscode; echo task >.vscode/tasks.json; echo 'use x' >.envrc"""
    said = dev.fumehood("exec", "--", "bash", "-ec", script).stderr
    assert ".fumehood.toml: set aside" in said
    assert ".vscode/tasks.json: left in place" in said
    shown = dev.fumehood("review").stdout
    assert "+\\x1b[2Jx" in shown
    assert "\x1b" not in shown
    dev.fumehood("review", "--discard", ".envrc", ".fumehood.toml", ".mcp.json")
    dev.fumehood("review", "--accept")
    assert sorted(os.listdir(dev.project)) == [".git", ".vscode", "file"]
    assert dev.sh("git config core.fsmonitor; git remote") == "touch planted\norigin"
    assert dev.fumehood("exec", "--", "true").stderr == ""
    assert held(dev) == {}
    assert "holds nothing called" in dev.refusal("review", "--accept", "absent")


def test_the_users_own_change_is_one_key_from_restored(dev):
    dev.inside("true")
    dev.sh("git config alias.between '!true'")
    dev.session()
    dev.session("--env", "OTHER=1")
    dev.sh("git config alias.during '!true'")
    lab.wait_until(lambda: held(dev), "the change is held")
    review = dev.terminal("fumehood", "review")
    review.expect_exact("for later?")
    review.send("a")
    review.expect_exact("accepted .git/config")
    dev.fumehood("stop")
    assert dev.sh("git config alias.between; git config alias.during") == "!true\n!true"
    assert held(dev) == {}


def test_git_works_as_usual_inside(dev):
    dev.sh(f"""git init -q --bare up.git; git init -q lib; git -C lib commit -q --allow-empty -m lib
        printf 'up.git\\nlib\\n' >.git/info/exclude; git -c protocol.file.allow=always submodule -q add $PWD/lib sub
        git commit -qm sub; git submodule -q deinit sub; rm -rf .git/modules
        git switch -qc other; echo '{SERVER}' >.mcp.json; git add .mcp.json; git commit -qm server; git switch -q main
        printf '#!/bin/sh\\necho ran >>.git/ran\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit""")
    script = """git remote add origin $PWD/up.git; git push -qu origin main other; git branch -qD other
        git switch -q --track origin/other; git branch -m renamed; git switch -q main
        echo two >file; git stash -q; git stash pop -q; git commit -qam two
        git rebase -q --exec 'sleep 0.2' main renamed; git -c protocol.file.allow=always submodule -q update --init
        git worktree add -q .claude/worktrees/w; git gc -q; git status --short"""
    done = dev.fumehood("exec", "--", "bash", "-ec", script)
    assert "guard" not in done.stderr
    assert done.stdout.strip() == dev.sh("git status --short")
    assert dev.sh("git config branch.renamed.remote; cat .git/ran") == "origin\nran"
    assert (dev.project / ".claude/worktrees/w/.mcp.json").exists()
    assert dev.sh("find . -name '*.lock' -o -name 'set-aside*'") == ""

    dev.inside(
        "git lfs install --local; git lfs track '*.bin'; echo x >a.bin; "
        "git add a.bin; git commit -qm big; git push -q origin HEAD"
    )
    assert list((dev.project / "up.git/lfs/objects").rglob("*"))
    assert {item["state"] for item in held(dev).values()} == {"for the sandbox only"}


def test_a_commit_made_inside_is_not_the_hosts_next_time(dev):
    dev.inside(f"""blob=$(echo '{SERVER}' | git hash-object -w --stdin)
        git tag made $(git commit-tree -m x $(printf '100644 blob %s\\t.mcp.json\\n' $blob | git mktree))""")
    assert held(dev)[".git/refs/tags/made"]["state"] == "set aside with its commits"
    dev.inside("git checkout -q $(git for-each-ref --format='%(objectname)' refs/fumehood)")
    assert not (dev.project / ".mcp.json").exists()


def test_claude_codes_own_worktree_passes(dev):
    dev.write("src/app/.claude/settings.json", {"env": {"A": "1"}})
    dev.sh("git add -A; git commit -qm settings")
    report = dev.claude(("Bash", {"command": "sleep 0.3; pwd; ls .claude"}), words=["--worktree", "w"])
    assert report["results"] == [f"{dev.project}/.claude/worktrees/w\nsettings.json"]
    assert held(dev) == {}


@pytest.mark.parametrize("where", ["main", "linked", pytest.param("linked-outside-home", marks=pytest.mark.nightly)])
def test_always_allow_lasts_inside_and_stays_there(dev, where):
    folder = dev.project if where == "main" else dev.home / "src/linked"
    dev.sh("git worktree add -q ../linked")
    if where == "linked-outside-home":
        dev.env["HOME"] = str(dev.folder("home"))
    env = {"ANTHROPIC_BASE_URL": API_URL, "ANTHROPIC_API_KEY": FAKE_KEY}
    prompt = "Do it.\nCALL " + json.dumps({"name": "Bash", "input": {"command": "git tag -f allowed"}})
    words = ["--permission-mode", "default", "-p", prompt]
    dev.fumehood(*words, env=env, cwd=folder)
    assert dev.sh("git tag") == ""

    # As a program that embeds Claude Code answers, with the rule that Claude Code itself suggests.
    streams = ["--input-format=stream-json", "--output-format=stream-json", "--verbose"]
    claude = dev.start("fumehood", *words[:3], *streams, "--permission-prompt-tool=stdio", env=env, cwd=folder)
    print(json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}), file=claude.stdin, flush=True)
    while (message := json.loads(claude.stdout.readline()))["type"] != "result":
        if message["type"] == "control_request":
            asked = message["request"]
            answer = {
                "behavior": "allow",
                "updatedInput": asked["input"],
                "updatedPermissions": asked["permission_suggestions"],
            }
            response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
            print(json.dumps({"type": "control_response", "response": response}), file=claude.stdin, flush=True)
    claude.communicate()
    dev.sh("git tag -d allowed")
    dev.fumehood("stop", cwd=folder)
    dev.fumehood(*words, env=env, cwd=folder)
    assert dev.sh("git tag") == "allowed"
    assert list((dev.home / "src").rglob("settings.local.json")) == []


def test_a_linked_worktree_and_a_granted_folder_are_guarded(dev):
    dev.sh("git worktree add -q ../linked; git init -q ../lib")
    linked, lib = dev.home / "src/linked", dev.home / "src/lib"
    script = (
        f"git commit -q --allow-empty -m two; {PLANT}; (cd {lib}; {PLANT}); cp -r {lib}/.git x; echo 'gitdir: x' >.git"
    )
    dev.inside(script, "--mount", f"{lib}:rw", cwd=linked)
    assert {f"{dev.project}/.git/config", f"{lib}/.git/config", ".git"} <= set(held(dev, cwd=linked))
    assert not planted(dev)
    assert dev.sh("git log -1 --format=%s", cwd=linked) == "two"


def test_a_repository_made_inside_is_joined_and_later_pinned(workstation):
    dev = workstation()
    session = dev.session(script="git init -q; echo done; cat")
    assert session.stdout.readline() == "done\n"
    assert dev.works("mv .git moved; mv moved .git")
    session.communicate()
    lab.wait_until(lambda: dev.status()[0]["idle_seconds"] is not None, "the sandbox is idle")
    assert not dev.works("mv .git moved")
    assert len(dev.status()) == 1


def test_a_sandbox_that_keeps_planting_is_stopped(dev):
    said = dev.refusal("exec", "--", "bash", "-c", "while :; do echo {} >.mcp.json; sleep 0.01; done")
    assert "kept planting files such as .mcp.json" in said
    lab.wait_until(lambda: not dev.status() and not (dev.project / ".mcp.json").exists(), "the last one has gone")


def test_only_the_user_can_switch_it_off(dev):
    dev.write("src/app/.fumehood.toml", "no-guard = true\n")
    assert "not trusted" in dev.refusal("exec", "--", "true")
