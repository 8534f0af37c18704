"""What the stress scenarios share. `invoke stress` sets the variables, for the long form."""

import os
import signal
from contextlib import suppress

import psutil

from harness import lab
from harness.workstation import reaches

SEED = os.environ.get("STRESS_SEED", "1")
ROUNDS = int(os.environ.get("STRESS_ROUNDS", 5))
LONG = ROUNDS > 5
SECONDS = 180 + 20 * ROUNDS
_POWERLESS = "grep -q 'CapBnd:.0*$' /proc/self/status"
CONFINED = f"! {reaches(lab.ROUTER_V4)} && {reaches(lab.INTERNET_V4)} && {_POWERLESS} && echo confined"


def processes_of(dev, matching=lambda words: True) -> list[psutil.Process]:
    """Whatever this test's user has running on the host: nobody else has its home."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            ours = process.environ().get("HOME") == str(dev.home) and process.name() != "catatonit"
            if ours and matching(process.cmdline()):
                found.append(process)
    return found


def send(processes: list[psutil.Process], number: int = signal.SIGKILL) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def finishes_clearly(launch, right: str = "confined\n", seconds: float = 90) -> None:
    """With the right result, or with a message, or killed."""
    out, err = launch.communicate(timeout=seconds)
    assert "Traceback" not in err
    assert out in ("", right)
    assert launch.returncode in (0, -signal.SIGKILL) or (launch.returncode == 125 and "fumehood: " in err), err


def assert_nothing_is_left(dev) -> None:
    """The next launch works and is confined, and stopping it leaves no container, process, socket or lock."""
    assert dev.inside(CONFINED) == "confined"
    (last,) = dev.status()
    dev.fumehood("stop", "--all")
    lab.wait_until(lambda: not dev.containers(), "no container is left")
    lab.wait_until(lambda: not processes_of(dev), "no process is left")
    assert [path for path in (dev.user.runtime / "fumehood").iterdir() if last["id"] in path.name] == []
