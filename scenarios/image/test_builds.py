"""Builds from the real registries, with the installed command."""

import subprocess

import pytest

from harness import image_lab, lab
from harness.image_company import script, wheel
from harness.image_lab import output
from harness.image_tools import check_tool, tools_of

pytestmark = pytest.mark.timeout(900)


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


@pytest.mark.parametrize("engine", ["podman", pytest.param("docker", marks=pytest.mark.nightly)])
def test_what_the_user_installs_is_on_path_and_persists(dev):
    """From the project's own folders, since the workstation has no registry."""
    toolchains = f"--with={','.join(image_lab.FULL)}"
    lab.image(dev.engine, toolchains)
    files = {
        "npm/package.json": {"name": "by-npm", "version": "1.0.0", "bin": "run"},
        "npm/run": script("42"),
        "by_pip-1.0-py3-none-any.whl": wheel("by_pip"),
        "by_uv-1.0-py3-none-any.whl": wheel("by_uv"),
        "cargo/Cargo.toml": '[package]\nname = "by-cargo"\nedition = "2021"\n',
        "cargo/src/main.rs": 'fn main() { println!("42") }',
        "go/go.mod": "module a.test/by-go\n",
        "go/main.go": 'package main\nimport "os"\nfunc main() { os.Stdout.WriteString("42\\n") }\n',
    }
    for name, content in files.items():
        dev.write(dev.project / name, content)
    install = """
        npm install --global --offline --install-links ./npm
        pip install --user --no-index by_pip*.whl
        uv tool install --offline by_uv*.whl
        cargo install --offline --path cargo
        cd go && go install .
    """
    dev.inside(install, toolchains)
    dev.fumehood("stop")
    assert dev.inside("rm -r ./*; by-npm; by_pip; by_uv; by-cargo; by-go", toolchains).split() == ["42"] * 5
