"""Races, faults and a hostile sandbox. `invoke stress` runs the long form; one seed gives one series of faults."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import docker.errors
import psutil
import pytest

from harness import lab
from harness.workstation import reaches

ROUNDS = int(os.environ.get("STRESS_ROUNDS", 5))
LONG = ROUNDS > 5
POWERLESS = "grep -q 'CapBnd:.0*$' /proc/self/status"
CONFINED = f"! {reaches(lab.ROUTER_V4)} && {reaches(lab.INTERNET_V4)} && {POWERLESS} && echo confined"

pytestmark = pytest.mark.timeout(180 + 20 * ROUNDS)


@pytest.fixture
def dice(engine):
    return random.Random(f"{os.environ.get('STRESS_SEED', 1)} {engine}")


def processes_of(dev):
    """Whatever this test's user has running on the host: nobody else has its home."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == str(dev.home) and process.name() != "catatonit":
                found.append(process)
    return found


@pytest.fixture(autouse=True)
def _nothing_is_left(dev):
    yield
    assert dev.inside(CONFINED) == "confined"
    (last,) = dev.status()
    dev.fumehood("stop", "--all")
    lab.wait_until(lambda: not dev.containers(), "no container is left")
    lab.wait_until(lambda: not processes_of(dev), "no process is left")
    assert [path for path in (dev.user.runtime / "fumehood").iterdir() if last["id"] in path.name] == []


def test_many_launches_at_once(dev):
    launches, projects = (50, 20) if LONG else (16, 3)
    with ThreadPoolExecutor(launches) as pool:
        assert list(pool.map(lambda n: dev.inside(f"echo {n}"), range(launches))) == [str(n) for n in range(launches)]
        assert len(dev.containers()) == 1
        folders = [dev.folder(f"src/p{number}") for number in range(projects)]
        assert list(pool.map(lambda folder: dev.inside("pwd", cwd=folder), folders)) == list(map(str, folders))
    dev.fumehood("stop", "--all")


def test_launches_race_the_idle_timeout(dev, dice):
    for number in range(ROUNDS):
        assert dev.inside(f"echo {number}", "--idle-timeout", "0.1") == str(number)
        time.sleep(dice.uniform(0, 0.15))


def finishes_clearly(launch):
    out, err = launch.communicate(timeout=90)
    assert "Traceback" not in err
    assert out in ("", "confined\n")
    assert launch.returncode in (0, -signal.SIGKILL) or (launch.returncode == 125 and "fumehood: " in err), err


def test_things_die_at_random_moments(dev, dice):
    def kill(matches):
        for process in processes_of(dev):
            with suppress(psutil.Error):
                if matches(process.cmdline()):
                    process.kill()

    def kill_container():
        for container in dev.containers():
            with suppress(docker.errors.APIError):
                container.kill()

    faults = {
        "launcher": lambda: launch.kill(),
        "keeper": lambda: kill(lambda words: "fumehood.keeper" in words),
        "ssh": lambda: kill(lambda words: "steward" in words),
        "engine client": lambda: kill(lambda words: "--interactive" in words),
        "container": kill_container,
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


def test_a_host_that_was_suspended(dev):
    session = dev.session()
    frozen = [process for process in processes_of(dev) if process.name() != "cat"]  # To that, it would be Ctrl-Z.
    for process in frozen:
        process.suspend()
    time.sleep(2)
    for process in frozen:
        process.resume()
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


def test_a_hostile_sandbox(dev):
    dev.inside("""echo 'touch ~/ran' | tee ~/.bashrc ~/.profile; mkdir ~/.ssh; echo 'touch ~/ran' > ~/.ssh/rc
        mkfifo ~/.ssh/environment ~/.claude/CLAUDE.md
        (trap '' HUP; while :; do sleep 1; done) >/dev/null 2>&1 &""")
    dev.write(".claude/CLAUDE.md", "text")
    assert dev.works("[ ! -e ~/ran ]; [ $(cat ~/.claude/CLAUDE.md) = text ]")
    bomb = "import os\nif os.fork() == 0:\n os.setsid(); os.close(1); os.close(2)\n"
    bomb += " while 1:\n  try: os.fork()\n  except OSError: os.sched_yield()"
    dev.fumehood("exec", "--pids", "64", "python3", "-c", bomb)
    assert dev.inside("pgrep -c -u dev python3 || true", "--pids", "64") == "0"
    dev.fumehood("stop")


def test_another_user_of_the_host_cannot_reach_it(dev):
    dev.inside("true")
    (socket,) = (dev.user.runtime / "fumehood").glob(f"*{dev.status()[0]['id']}.ctl")
    connect = ["python", "-c", f"import socket; socket.socket(socket.AF_UNIX).connect('{socket}')"]
    dev.run(*connect)
    assert (
        "Permission denied"
        in lab.run(*lab.as_user(lab.ODD_USERS[0]), *connect, check=False, capture_output=True, text=True).stderr
    )
