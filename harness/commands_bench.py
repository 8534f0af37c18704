"""Every command, through each interface that users call, at the usual size and at ten times that."""

import sys
from pathlib import Path

from harness import lab
from harness.bench_desk import STOP, TRUE, desk, fill_repository, fill_setup, times

PACKAGES: tuple[str, ...] = ()
_COMMANDS = (
    *("--version", "--help", "--dry-run", "completion bash", "status", "list", "config", "trust", "net"),
    *("allow internet.test", "review --json", "history export", "pkg list", "build", "update --reset"),
    *("copy list", "copy diff one", "copy apply one", "clean --list", "doctor", "verify"),
)
_API = "import fumehood; box = fumehood.Sandbox('.'); "
_INVOKE = [str(Path(sys.executable).with_name("invoke")), f"--search-root={lab.CHECKOUT}"]


def _timed(engine: str, scale: int) -> dict[str, float]:
    with desk(engine) as dev:
        fill_repository(dev, 2000 * scale)
        fill_setup(dev, 200 * scale, 10 * scale)
        dev.fumehood("exec", "--copy", "one", "touch", "new")
        for number in range(5 * scale - 2):
            dev.inside("true", cwd=dev.folder(f"src/p{number}"))
        warm = {"exec true": TRUE} | {name: ["fumehood", *name.split()] for name in _COMMANDS}
        warm["Python API: one command"] = ["python", "-c", _API + "box.run(['true'], check=True)"]
        warm["Python API: ten commands"] = ["python", "-c", _API + "[box.run(['true'], check=True) for _ in range(10)]"]
        warm["invoke build"] = [*_INVOKE, "build", f"--engine={engine}"]
        warm["invoke run: exec true"] = [*_INVOKE, "run", "--args=exec true"]
        cold = {"exec true, cold": {"argv": TRUE, "before": STOP}, "stop": {"argv": STOP, "before": TRUE}}
        taken = times(dev, 3, **warm) | times(dev, 3, **cold)
        dev.session()
        return taken | times(dev, 3, **{"forward 5432": ["fumehood", "forward", "5432"]})


def bench(engine: str):
    usual, tenfold = _timed(engine, 1), _timed(engine, 10)
    for name in usual:
        yield f"{name}: ten times the size / the usual", tenfold[name], usual[name], "ms", ""
