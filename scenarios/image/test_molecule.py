"""Molecule applies every role to bare Debian, applies them again to no effect, and has testinfra verify them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fumehood.image.containers import build_container
from fumehood.image.pins import files_of, load_pins
from fumehood.image.playbook import ansible_variables, as_text
from fumehood.image.spec import ImageSpec, host_arch
from fumehood.image.stages import image_stages, pin_names, toolchain_roles
from harness import image_lab
from harness.image_lab import ARCH
from harness.image_tools import tools_of


@pytest.mark.timeout(7200)
def test_roles_converge_and_are_idempotent(builder, fetcher, tmp_path):
    context, toolchains = builder.context, image_lab.toolchains(ARCH)
    image_lab.enable_emulation(ARCH)
    # Emulated, the everyday packages take many minutes, so that stage is shared with the built image.
    below = image_stages(ImageSpec.of(builder.recipe), ARCH)[: 1 if host_arch() == ARCH else 2]
    with image_lab.building(ARCH):
        builder.build(below)
    roles = ["everyday", *toolchain_roles(toolchains), "sandbox", "tidy", "sbom", "claude_code"]
    variables = builder.fetch_variables(files_of(load_pins(), pin_names(roles), ARCH))
    variables |= {"converge_roles": roles, "sbom_files": variables["fetch_files"]}
    (tmp_path / "variables.yml").write_text(as_text(variables))

    with build_container(context, below[-1].ref) as container:
        hosts = {"fetcher": {"ansible_host": fetcher}, "image": {"ansible_host": container}}
        (tmp_path / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        env = {
            **os.environ,
            **ansible_variables(context, tmp_path),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "NO_COLOR": "1",
            "IMAGE_TEST_INVENTORY": str(tmp_path / "inventory.json"),
            "IMAGE_TEST_VARIABLES": str(tmp_path / "variables.yml"),
            "IMAGE_TEST_CONTAINER": container,
        }
        command = [sys.executable, "-m", "molecule", "test"]
        done = subprocess.run(
            command, cwd=Path(__file__).parent, env=env, text=True, stdin=subprocess.DEVNULL, capture_output=True
        )

    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    # Molecule also succeeds when no host matched, or no test ran.
    first, second = map(int, re.findall(r"^image +: ok=\d+ +changed=(\d+)", done.stdout, re.MULTILINE))
    assert first > len(toolchains) and second == 0
    assert f"{len(tools_of(toolchains))} passed" in done.stdout
