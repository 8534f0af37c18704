"""Launches share a warm sandbox, which goes when it should and leaves nothing."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from harness import lab
from harness.workstation import API_URL, FAKE_KEY, NO_SHORTCUT


def leftovers(dev, keeper):
    files = [path for path in (dev.user.runtime / "fumehood").iterdir() if keeper["id"] in path.name]
    return dev.containers() + files + [pid for pid in [keeper["keeper"]] if alive(pid)]


def alive(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def test_launches_at_once_share_one_container(dev):
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda number: dev.inside(f"echo {number}"), range(12)))
    assert answers == [str(number) for number in range(12)]
    assert len(dev.containers()) == 1


def test_a_warm_launch_never_calls_the_engine(dev):
    real = dev.sh(f"command -v {dev.engine}")
    dev.write(f"bin/{dev.engine}", f'#!/bin/sh\necho "$1" >> {dev.home}/calls\nexec {real} "$@"\n', mode=0o755)
    dev.env["PATH"] = f"{dev.home}/bin:{lab.PATH}"
    dev.env["FUMEHOOD_ALLOW_LAN"] = "1"  # Or the keeper would call it when another scenario moves the host.
    dev.inside("true")
    assert "run" in (dev.home / "calls").read_text().split()
    (dev.home / "calls").unlink()
    dev.inside("true")
    assert not (dev.home / "calls").exists()


def test_other_grants_get_another_sandbox(dev):
    dev.inside("touch /tmp/mark")
    assert dev.works("[ -e /tmp/mark ]", "--idle-timeout", "100")
    for flags in (["--ro"], ["--allow-lan"], ["--env", "A=1"]):
        assert not dev.works("[ -e /tmp/mark ]", *flags)
    assert len(dev.status()) == 4


def test_it_goes_after_the_idle_timeout_but_not_during_a_session(dev):
    session = dev.session("--idle-timeout", "0.2", script="sleep 1; cat")
    (keeper,) = dev.status()
    assert session.communicate("alive\n")[0] == "alive\n"
    lab.wait_until(lambda: not leftovers(dev, keeper), "nothing is left")


def test_zero_means_never_and_stop_ends_it(dev):
    dev.inside("true", "--idle-timeout", "0")
    lab.wait_until(lambda: (dev.status()[0]["idle_seconds"] or 0) >= 1, "it has been idle for a while")
    assert dev.fumehood("stop").stderr == "fumehood: stopped the sandbox of ~/src/app\n"
    assert dev.containers() == []


@pytest.mark.parametrize("engine", [*lab.ENGINES, "rootless-docker"])
def test_what_the_last_session_left_running_is_ended(dev):
    first = dev.session()
    dev.inside("setsid nohup sleep 6002 >/dev/null 2>&1 </dev/null & until pgrep -fx 'sleep 6002'; do :; done")
    assert dev.works("pgrep -fx 'sleep 6002'")
    first.communicate()
    lab.wait_until(lambda: dev.status()[0]["sessions"] == 0, "the sessions are over")
    assert not dev.works("pgrep -fx 'sleep 6002'")


def test_background_agents_count_as_sessions(dev):
    dev.write(
        ".claude.json",
        {"hasCompletedOnboarding": True, "projects": {str(dev.project): {"hasTrustDialogAccepted": True}}},
    )
    dev.write(".claude/settings.json", {"permissions": {"allow": ["Bash"], "defaultMode": "default"}})
    dev.env |= {"ANTHROPIC_BASE_URL": API_URL, "CLAUDE_CODE_OAUTH_TOKEN": FAKE_KEY}
    dev.write("src/app/job", "until [ -e go ]; do sleep 0.1; done; touch finished")
    started = dev.fumehood("--bg", 'Do it.\nCALL {"name": "Bash", "input": {"command": "sh job"}}')
    lab.wait_until(lambda: dev.status()[0]["background_agents"], f"the agent is noticed: {started}")
    dev.write("src/app/go", "")
    lab.wait_until((dev.project / "finished").exists, "the agent finishes", 60)
    dev.inside("claude agents --json | jq -r '.[].id' | xargs -n1 claude stop")
    lab.wait_until(lambda: not dev.status()[0]["background_agents"], "the sandbox is idle")


@pytest.mark.parametrize("victim", ["keeper", "ssh", "container"])
def test_a_death_ends_the_sandbox_and_the_next_launch_works(dev, victim):
    session = dev.session()
    (status,) = dev.status()
    if victim == "container":
        dev.containers()[0].kill()
    else:
        keeper = psutil.Process(status["keeper"])
        os.kill(keeper.pid if victim == "keeper" else keeper.children()[0].pid, signal.SIGKILL)
    assert session.wait(30) == 125
    assert "ended" in session.stderr.read()
    lab.wait_until(lambda: not dev.containers(), "the container has gone")
    assert dev.inside("echo again") == "again"


@pytest.mark.parametrize("engine", [*lab.ENGINES, "rootless-docker"])
@pytest.mark.parametrize("flags", [[], [NO_SHORTCUT]], ids=["shortcut", "stdin"])
def test_either_carrier_leaves_no_socket_inside_and_ends_with_the_keeper(dev, flags):
    session = dev.session(*flags)
    assert dev.inside("find /etc/fumehood -type s", *flags) == ""
    keeper = psutil.Process(dev.status()[0]["keeper"])
    (master,) = (child for child in keeper.children() if "steward" in child.cmdline())
    held = [os.readlink(link) for link in Path(f"/proc/{master.pid}/fd").iterdir()]
    table = Path(f"/proc/{dev.inspect()['State']['Pid']}/net/unix").read_text().splitlines()
    assert any(f"socket:[{row.split()[6]}]" in held for row in table[1:]) == (not flags)
    keeper.kill()
    assert session.wait(30) == 125
    lab.wait_until(lambda: not dev.containers(), "the container has gone")


def test_keep_container_leaves_it_for_a_post_mortem(dev):
    dev.inside("echo clue > /var/tmp/clue", "--keep-container")
    dev.fumehood("stop")
    (container,) = dev.containers()
    assert not dev.inspect()["State"]["Running"]
    assert "/var/tmp/clue" in [change["Path"] for change in container.diff()]


def test_a_missing_image_is_an_error_with_no_autobuild(dev):
    assert "the image is missing or out of date" in dev.refusal("exec", "--with", "java,deno", "true")


def test_another_image_runs_or_says_what_it_lacks(dev):
    assert dev.inside("echo hi", "--image", dev.image) == "hi"
    name = f"localhost/lacking-{dev.home.name.strip('_')}x"
    dev.sh(
        f"{dev.engine} run --net=none --name {dev.home.name} --entrypoint rm {dev.image} /usr/sbin/nft /usr/bin/tini"
    )
    dev.sh(f"{dev.engine} commit {dev.home.name} {name}; {dev.engine} rm {dev.home.name}")
    try:
        assert f"{name} lacks /usr/sbin/nft, /usr/bin/tini\n" in dev.refusal("exec", "--image", name, "true")
    finally:
        dev.run(dev.engine, "rmi", name)


@pytest.mark.parametrize("engine", ["docker"])
def test_a_working_podman_is_preferred(dev):
    del dev.env["FUMEHOOD_ENGINE"]
    assert "rootless podman" in dev.fumehood("--dry-run").stdout
    dev.write("bin/podman", "#!/bin/sh\necho broken >&2; exit 1\n", mode=0o755)
    dev.env["PATH"] = f"{dev.home}/bin:{lab.PATH}"
    assert "engine   docker" in dev.fumehood("--dry-run").stdout
    assert "podman does not work: broken" in dev.refusal("--engine", "podman")
    assert dev.containers() == []
