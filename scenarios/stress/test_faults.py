"""Parts that die or hang, and a host in trouble. Each gives a clear message, and the next launch works."""

import signal
import time
from contextlib import suppress

import docker.errors
import psutil
import pytest

from harness import lab
from harness.stress import CONFINED, ROUNDS, SECONDS, finishes_clearly, processes_of, send
from harness.workstation import NO_SHORTCUT

pytestmark = pytest.mark.timeout(SECONDS)


def kill_container(dev):
    for container in dev.containers():
        with suppress(docker.errors.APIError):
            container.kill()


def test_things_die_at_random_moments(dev, dice):
    faults = {
        "launcher": lambda: launch.kill(),
        "keeper": lambda: send(processes_of(dev, lambda words: "fumehood.keeper" in words)),
        "ssh": lambda: send([one for keeper in processes_of(dev) for one in masters_under(keeper)]),
        "engine client": lambda: send(processes_of(dev, lambda words: "--interactive" in words)),
        "container": lambda: kill_container(dev),
        "stop": lambda: dev.fumehood("stop"),
        "clean": lambda: dev.fumehood("clean", "--yes", check=None),
    }
    for _ in range(ROUNDS):
        fault, delay = dice.choice(sorted(faults)), dice.uniform(0, 1.2)
        print(f"{fault} after {delay:.2f} s")
        launch = dev.start("fumehood", "exec", "bash", "-c", f"{CONFINED}; sleep 0.3")
        time.sleep(delay)
        faults[fault]()
        finishes_clearly(launch)
        assert dev.inside(CONFINED) == "confined"
        dev.fumehood("stop")


def masters_under(process):
    """The master has an environment of its own, so it is known by its parent."""
    with suppress(psutil.Error):
        return [child for child in process.children() if "steward" in child.cmdline()]
    return []


def test_a_launch_that_meets_a_dead_sandbox_starts_another(dev):
    """With its ssh frozen, the keeper cannot know yet that the container has gone."""
    dev.inside("true")
    masters = masters_under(psutil.Process(dev.status()[0]["keeper"]))
    send(masters, signal.SIGSTOP)
    kill_container(dev)
    launch = dev.start("fumehood", "exec", "cat")
    time.sleep(0.5)
    send(masters, signal.SIGCONT)
    assert masters and launch.communicate("all of the input") == ("all of the input", "")


def test_stop_ends_a_keeper_that_hangs(dev):
    session = dev.session()
    keeper = psutil.Process(dev.status()[0]["keeper"])
    keeper.suspend()
    assert "stopped the sandbox" in dev.fumehood("stop").stderr
    finishes_clearly(session)
    lab.wait_until(lambda: not dev.containers(), "its container has gone")


@pytest.mark.alone
def test_the_engine_is_killed(dev, dice):
    """Podman has no daemon. What stands for it is the monitor that it leaves with each container."""
    for _ in range(max(ROUNDS // 8, 1)):
        delay = dice.uniform(0, 1.2)
        print(f"after {delay:.2f} s")
        launch = dev.start("fumehood", "exec", "bash", "-c", f"{CONFINED}; sleep 0.3")
        time.sleep(delay)
        if dev.engine == "docker":
            with lab.docker_killed():
                pass
        else:
            send(processes_of(dev, lambda words: words[0].endswith("conmon") if words else False))
        finishes_clearly(launch)
        assert dev.inside(CONFINED) == "confined"
        dev.fumehood("stop")


@pytest.mark.alone
@pytest.mark.parametrize("engine", ["docker"])
def test_a_container_that_outlives_its_daemon_is_guarded_until_it_ends_itself(dev):
    script = "until [ -e go ]; do sleep 0.1; done; echo {} >.mcp.json; touch planted; sleep 600"
    session = dev.session(NO_SHORTCUT, script=script)
    init = psutil.Process(dev.inspect()["State"]["Pid"])
    with lab.docker_killed():
        finishes_clearly(session)
        time.sleep(2)
        dev.write("src/app/go", "")
        lab.wait_until((dev.project / "planted").exists, "the command shows that it still runs")
        lab.wait_until(lambda: not (dev.project / ".mcp.json").exists(), "the guard sets the file aside")
        lab.wait_until(lambda: not init.is_running(), "the container ends", 75)


@pytest.mark.alone
@pytest.mark.parametrize("engine", ["docker"])
def test_a_container_on_the_shortcut_ends_with_its_daemon(dev):
    session = dev.session()
    init = psutil.Process(dev.inspect()["State"]["Pid"])
    with lab.docker_killed():
        finishes_clearly(session)
        lab.wait_until(lambda: not init.is_running(), "the container ends", 10)


def test_a_host_that_was_suspended(dev):
    session = dev.session()
    print("drowsy", file=session.stdin, flush=True)
    assert session.stdout.readline() == "drowsy\n"  # So the shell has become `cat`.
    frozen = processes_of(dev, lambda words: words != ["cat"])  # To that, it would be Ctrl-Z.
    send(frozen, signal.SIGSTOP)
    time.sleep(2)
    send(frozen, signal.SIGCONT)
    assert session.communicate("awake\n")[0] == "awake\n"


def test_damaged_state_files_are_named_and_kept(dev):
    dev.inside("true")
    dev.fumehood("stop")
    (file,) = (dev.home / ".local/share/fumehood").rglob("imported.json")
    file.write_text('{"format": 1, "fi')
    assert f"{file} is damaged" in dev.refusal("exec", "true")
    file.unlink()


def test_a_full_disk(dev):
    data = dev.folder(".local/share")
    options = f"size=1m,uid={dev.user.uid},gid={dev.user.gid}"
    lab.run(*lab.enter("workstation"), "mount", "-t", "tmpfs", "-o", options, "none", data)
    try:
        dev.run("sh", "-c", f"cat /dev/zero > {data}/ballast", check=1)
        assert "No space left on device" in dev.refusal("exec", "true")
    finally:
        lab.run(*lab.enter("workstation"), "umount", data)
