"""The image's tasks for `invoke`."""

import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import yaml
from invoke import Exit

from fumehood.image.pins import PINS_FILE, load_pins
from fumehood.image.spec import host_arch
from harness import image_bench, image_lab, image_pins, lab

PACKAGES = ("docker-registry", "openssl", "qemu-user-static", "arch-test")

REPORTS = lab.CHECKOUT / "reports"
STEPS = {
    "1 a wrong hash is refused": ["scenarios/image/test_wrong_hashes.py"],
    "2 hashes match the downloads": ["scenarios/image/test_real_hashes.py"],
    "3 molecule": ["scenarios/image/test_molecule.py"],
    "4 the built image": ["scenarios/image/test_contents.py"],
    "5 firewall and ownership": ["scenarios/sandbox/test_firewall.py", "scenarios/sandbox/test_identity.py"],
}
EMULATED_LAST_STEP = ["scenarios/image/test_emulated.py"]


def _tally(report: Path) -> Counter:
    outcomes = {"failure": "failed", "error": "failed", "skipped": "not run"}
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
    return Counter(next((outcomes[part.tag] for part in case if part.tag in outcomes), "passed") for case in cases)


def test_image(arch: str | None, engine: str) -> None:
    arch = arch or host_arch()
    if arch not in ("amd64", "arm64") or engine not in lab.ENGINES:
        raise Exit("--arch is amd64 or arm64, and --engine is podman or docker")
    lab.up()
    image_lab.enable_emulation(arch)
    env = {**os.environ, "IMAGE_TEST_ARCH": arch, "IMAGE_TEST_ENGINE": engine}
    rows, passed = [f"{arch + ' on ' + engine:30} passed  failed  not run  seconds"], True
    for step, paths in STEPS.items():
        emulated = step.startswith("5") and arch != host_arch()
        report, start = REPORTS / f"image-{arch}-{engine}-{step[0]}.xml", time.monotonic()
        report.unlink(missing_ok=True)
        pytest = [sys.executable, "-m", "pytest", "-q", "-rs", f"--junitxml={report}"]
        done = subprocess.run([*pytest, *(EMULATED_LAST_STEP if emulated else paths)], cwd=lab.CHECKOUT, env=env)
        tally, seconds = _tally(report), time.monotonic() - start
        passed &= done.returncode == 0
        note = "" if done.returncode in (0, 1) else "  (pytest could not run)"
        rows.append(f"{step:30} {tally['passed']:6}  {tally['failed']:6}  {tally['not run']:7}  {seconds:7.0f}{note}")
    print("", *rows, f"JUnit files are in {REPORTS}", sep="\n")
    if not passed:
        raise Exit(code=1)


def _newest_pins(only: list[str]) -> str:
    """Root uses the lab's engine, since it may have no other."""
    if os.geteuid() == 0:
        lab.up()
        return image_pins.newest(image_lab.online_builder("podman"), only)
    with image_pins.own_builder() as builder:
        return image_pins.newest(builder, only)


def update_pins(only: list[str]) -> None:
    old = load_pins()
    if unknown := set(only) - set(old):
        raise Exit(f"there is no pin {', '.join(unknown)}; there are {', '.join(old)}")
    text = _newest_pins(only)
    PINS_FILE.write_text(text)
    print("\n".join(image_pins.changes(old, yaml.safe_load(text))) or "every pin is current")


def pins_behind() -> list[str]:
    """Print, and return, a line for each pin that `update-pins` would change."""
    lines = image_pins.changes(load_pins(), yaml.safe_load(_newest_pins([])))
    print("\n".join(f"behind: {line}" for line in lines) or "every pin is current")
    return lines


def bench_image(engines: tuple[str, ...] = lab.ENGINES) -> bool:
    """Print the build's timings beside a plain Containerfile's. Return whether every target was met."""
    lab.up()
    met = [image_bench.compare(engine) for engine in engines]
    return all(met)
