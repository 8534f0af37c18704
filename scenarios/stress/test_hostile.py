"""A sandbox that works against its host, and another user of that host."""

import psutil
import pytest

from harness import lab
from harness.bridges_desk import free_port
from harness.stress import SECONDS
from harness.workstation import FAKE_KEY

pytestmark = pytest.mark.timeout(SECONDS)

# At each socket that the keeper listens behind: idlers, a line that never ends, junk, and well-formed requests.
FLOOD = r"""
import contextlib, glob, os, socket, stat, sys
doors = [path for path in glob.glob("/run/fumehood/*") if stat.S_ISSOCK(os.stat(path).st_mode)]
for place in [*doors, *(("127.0.0.1", int(port)) for port in sys.argv[1:])]:
    held = []
    for sent in [b""] * 100 + [b"x" * (1 << 20)] * 20 + [os.urandom(4096), b'["https://internet.test"]\n'] * 100:
        held.append(one := socket.socket(socket.AF_UNIX if isinstance(place, str) else socket.AF_INET))
        one.settimeout(0.05)
        with contextlib.suppress(OSError):
            one.connect(place)
            one.sendall(sent)
    for one in held:
        one.close()
print(*sorted(map(os.path.basename, doors)))
"""


def test_traps_a_daemon_and_a_fork_bomb(dev):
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


@pytest.mark.parametrize("plant", ["mkfifo $path", "ln -s $VICTIM $path"])
def test_links_and_fifos_in_place_of_all_that_it_can_write(dev, plant):
    dev.git_project()
    victim = dev.write("victim", "the host's own")
    dev.write(".claude/settings.json", {"model": "one"})
    dev.write(".claude/skills/a/SKILL.md", "A skill.")
    wanted = "~/.claude/{settings.json,.claude.json,CLAUDE.md,skills,projects} .claude .mcp.json .git/{index,refs,HEAD}"
    places = f"$(find ~/.claude -type f) {wanted} $CLAUDE_SECURESTORAGE_CONFIG_DIR/.credentials.json"
    dev.inside(f"VICTIM={victim}; for path in {places}; do rm -rf $path; {plant} || true; done")
    dev.write(".claude/settings.json", {"model": "two"})
    dev.write(".claude/skills/a/SKILL.md", "Another skill.")
    for words in (["exec", "true"], ["stop"], ["exec", "true"], ["review"], ["history", "export"], ["clean", "--list"]):
        done = dev.fumehood(*words, check=None, timeout=60)
        assert done.returncode in (0, 125) and "Traceback" not in done.stderr
        assert "the host's own" not in done.stdout + done.stderr
    assert victim.read_text() == "the host's own"
    assert not dev.works('grep -rs -D skip "the host\'s own" ~')


@pytest.mark.parametrize("engine", ["docker"])  # Rootless podman has no limit to set where cgroups are v1.
def test_a_memory_hog_ends_alone(dev):
    session = dev.session("--memory", "300m")
    dev.fumehood("exec", "--memory", "300m", "python3", "-c", "b'x' * (1 << 30)", check=137)
    assert session.communicate("spared\n")[0] == "spared\n"
    dev.fumehood("stop")


def test_floods_on_every_bridge(dev):
    dev.env |= {"SSH_AUTH_SOCK": str(dev.home / "agent"), "ANTHROPIC_API_KEY": FAKE_KEY}
    agent = dev.start("ssh-agent", "-D", "-a", dev.env["SSH_AUTH_SOCK"])
    agent.stdout.readline()
    port = free_port(dev)
    grants = ["--ssh", "--allow-pkg", f"--forward={port}"]
    session = dev.session(*grants)
    keeper = psutil.Process(dev.status()[0]["keeper"])
    flooded = dev.inside(f"python3 - {port} ${{HTTPS_PROXY##*:}}", *grants, input=FLOOD)
    assert len(flooded.split()) == 3, flooded
    assert keeper.memory_full_info().pss < 100e6
    lab.wait_until(lambda: "no identities" in dev.inside("ssh-add -l || true", *grants), "the agent answers again")
    assert session.communicate("spared\n")[0] == "spared\n"
    dev.fumehood("stop")
    agent.kill()


def test_another_user_of_the_host_cannot_reach_it(dev):
    dev.inside("true")
    (socket,) = (dev.user.runtime / "fumehood").glob(f"*{dev.status()[0]['id']}.ctl")
    connect = ["python", "-c", f"import socket; socket.socket(socket.AF_UNIX).connect('{socket}')"]
    dev.run(*connect)
    stranger = lab.run(*lab.as_user(lab.ODD_USERS[0]), *connect, check=False, capture_output=True, text=True)
    assert "Permission denied" in stranger.stderr
