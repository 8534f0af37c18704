"""Builds from the real registries, with the installed command."""

import subprocess

import pytest

from harness import image_lab, lab
from harness.image_lab import output
from harness.image_tools import check_tool, tools_of

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(autouse=True)
def _lab():
    lab.up()


def test_docker_builds_the_image_that_podman_does():
    image = image_lab.build("docker", "--with=none")
    assert image == image_lab.build("podman", "--with=none")
    docker = image_lab.client("docker")
    container = output(*docker, "run", "--detach", "--network=none", image, "sleep", "infinity")
    try:
        for name in set(tools_of([])) - {"npm"}:
            check_tool(image_lab.host_of("docker", container), name, image_lab.host_arch())
    finally:
        output(*docker, "rm", "--force", container)


def test_a_build_with_nothing_to_do_needs_no_network():
    image = image_lab.build("podman", "--with=none")
    done = lab.run(
        *lab.as_user(), lab.FUMEHOOD, "build", "--engine=podman", "--with=none", capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (f"{image}\n", "")


@pytest.mark.parametrize("engine", lab.ENGINES)
def test_a_killed_build_leaves_no_container(engine):
    image = image_lab.build(engine, "--with=none")
    hold = "from fumehood.context import Context; from fumehood.image.containers import build_container\n"
    hold += (
        f"with build_container(Context.here('--engine={engine}'), '{image}') as name: print(name, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*lab.as_user(online=True), "python", "-c", hold], text=True, **pipes) as build:
        listing = [
            *image_lab.client(engine),
            "ps",
            "--all",
            "--quiet",
            f"--filter=name={build.stdout.readline().strip()}",
        ]
        assert output(*listing)
        build.kill()
    lab.wait_until(lambda: not output(*listing), "the build container is gone")
