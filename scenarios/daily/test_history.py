"""Conversations move between the host and the sandbox, and the login lasts."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import lab
from harness.mock_login import login_server
from harness.workstation import API_URL, FAKE_KEY


@pytest.fixture
def on_host(dev):
    """Runs the image's own Claude Code binary on the lab's workstation, with no sandbox."""
    dev.inside("cp -L /usr/local/bin/claude .")
    binary = (dev.project / "claude").rename(dev.home / "claude")

    def claude(*words, **options):
        env = {"ANTHROPIC_BASE_URL": API_URL, "ANTHROPIC_API_KEY": FAKE_KEY}
        return json.loads(dev.run(binary, *words, env=env, **options).stdout)

    return claude


def test_this_projects_conversations_resume_inside_and_come_back(dev, on_host):
    on_host("-p", "remember the heron")
    on_host("-p", "private to the twin", cwd=dev.folder("src-app"))
    on_host("-p", "private to the neighbour", cwd=dev.folder("src/app-two"))
    assert "heron" in dev.claude(prompt="REPEAT and add the otter", words=["--continue"])["heard"]
    assert not dev.works("grep -r 'private to' ~/.claude")
    assert "copied 1 file" in dev.fumehood("history", "export").stderr
    assert "otter" in on_host("--continue", "-p", "REPEAT")["heard"]

    (conversation,) = (path for path in (dev.home / ".claude/projects").rglob("*.jsonl") if "heron" in path.read_text())
    newer = conversation.read_text()
    assert "it is newer" in dev.fumehood("history", "export").stderr
    assert conversation.read_text() == newer


def test_memory_goes_both_ways_as_plain_files(dev):
    memory = f".claude/projects/{re.sub(r'[^A-Za-z0-9]', '-', str(dev.project))}/memory"
    dev.write(f"{memory}/MEMORY.md", "The build uses ninja.")
    assert "ninja" in dev.claude(prompt="REPEAT")["heard"]
    secret = dev.write(".ssh/key", "secret")
    dev.inside(f"cd ~/{memory}; echo new > new.md; chmod 4755 new.md; ln -s {secret} link.md; mkfifo fifo.md")
    dev.fumehood("history", "export")
    assert sorted(os.listdir(dev.home / memory)) == ["MEMORY.md", "new.md"]
    assert (dev.home / memory / "new.md").stat().st_mode & 0o7777 == 0o600


@pytest.mark.timeout(400)
def test_ten_sandboxes_whose_login_expires_together_stay_signed_in(dev):
    with login_server(dev) as server:
        dev.write(".local/share/fumehood/logins/default/.credentials.json", server.expired_login(), mode=0o600)
        projects = [dev.folder(f"src/p{number}") for number in range(10)]
        options = {"flags": server.flags, "env": server.env | {"ANTHROPIC_API_KEY": ""}, "timeout": 300}
        with ThreadPoolExecutor(10) as pool:
            reports = list(pool.map(lambda project: dev.claude(cwd=project, **options), projects))
        assert {report["credential"] for report in reports} == {"Bearer access-1"}
        assert server.refreshes() == ["granted"]
        assert dev.inside("jq .hasCompletedOnboarding ~/.claude/.claude.json") == "true"
    lab.wait_until(lambda: len(dev.containers()) == 11, "each project has its sandbox")
