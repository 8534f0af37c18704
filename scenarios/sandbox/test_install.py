"""Installed from a git URL, with none of the test tools, fumehood builds its image on first use and runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import lab


@pytest.mark.timeout(900)
@pytest.mark.parametrize("engine", ["podman"])  # The lab's online docker has no network to give a sandbox.
def test_from_a_git_url_two_first_launches_build_once(dev):
    venv = dev.home / "venv"
    lab.run("git", "clone", "--quiet", lab.CHECKOUT, dev.home / "clone")
    lab.run("/usr/bin/python3", "-m", "venv", venv)
    lab.run(venv / "bin/pip", "install", "--quiet", f"git+file://{dev.home}/clone")
    assert not list(venv.glob("lib/*/site-packages/pytest"))
    # A role of its own makes this an image that no other test has built.
    task = {"ansible.builtin.copy": {"dest": "/etc/built-for", "content": dev.home.name, "mode": "0644"}}
    role = dev.write("role/tasks/main.yml", f"- {task}\n").parent.parent
    env = dev.env | {"FUMEHOOD_NO_AUTOBUILD": "0", "FUMEHOOD_ROLE": str(role)}
    online = [*lab.as_user(online=True, cwd=dev.project, env=env), venv / "bin/fumehood"]

    def launch(_):
        return lab.run(*online, "exec", "cat", "/etc/built-for", check=False, capture_output=True, text=True, input="")

    with lab.exclusively("images"), ThreadPoolExecutor(2) as pool:
        try:
            both = list(pool.map(launch, range(2)))
        finally:
            lab.run(*online, "stop")
    said = "".join(done.stderr for done in both)
    assert [done.stdout for done in both] == [dev.home.name] * 2, said
    assert said.count("building the claude stage") == 1
    dev.run("podman", "rmi", dev.fumehood("build", env=env).stdout.strip())
