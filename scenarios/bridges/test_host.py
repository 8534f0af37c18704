"""The grants that end the isolation, and engines in a virtual machine."""

import pytest

from harness import lab, servers
from harness.bridges_desk import counts, serve


def test_the_hosts_network_is_given_with_a_warning_at_each_launch(dev):
    _, port = serve(dev, "counter")
    assert not dev.works(counts(port))
    env = {"ANTHROPIC_BASE_URL": f"http://localhost:{servers.API_PORT}"}
    for _ in range(2):
        done = dev.fumehood("exec", "--network=host", f"--forward={port}", "--", "sh", "-c", counts(port), env=env)
        assert "warning: --network host ends the network's isolation" in done.stderr
    held = dev.inside("grep ^Cap /proc/self/status | cut -f2 | sort -u", "--network=host", f"--forward={port}", env=env)
    assert held == "0" * 16


def test_a_project_cannot_ask_for_the_hosts_engine_even_if_trusted(dev):
    dev.write("src/app/.fumehood.toml", "host-engine = true\n")
    dev.fumehood("trust")
    assert "only the flag --host-engine" in dev.refusal("--dry-run")
    (dev.project / ".fumehood.toml").unlink()
    assert "only the flag --host-engine" in dev.refusal("--dry-run", env={"FUMEHOOD_HOST_ENGINE": "1"})
    assert "THIS ENDS THE ISOLATION" in dev.fumehood("--host-engine", "--dry-run").stdout
    dev.write(".config/fumehood/config.toml", "host-engine = true\n")
    assert "THIS ENDS THE ISOLATION" in dev.fumehood("--dry-run").stdout


@pytest.mark.nightly
@pytest.mark.timeout(1200)
def test_the_hosts_engine_is_handed_over_with_a_warning(dev):
    image = lab.image(dev.engine, "--with=none", "--host-engine")
    if dev.engine == "podman":
        dev.env["CONTAINER_HOST"] = f"unix://{lab.SOCKETS['podman']}"
    ask = f"docker image inspect --format found {image}"
    done = dev.fumehood("exec", "--host-engine", "--", "sh", "-c", ask)
    assert done.stdout == "found\n"
    assert "warning: --host-engine ends the isolation" in done.stderr
    ping = "curl -f --unix-socket /run/fumehood/engine http://localhost/_ping"
    assert dev.works(ping, "--host-engine")
    assert not dev.works(ping)


def from_another_machine(dev, unshared, *words):
    """Run fumehood where the engine is remote, and where this folder is not the one that the engine sees."""
    remote = {"CONTAINER_HOST": f"unix://{lab.SOCKETS['podman']}"} if dev.engine == "podman" else {}
    command = dev.command("fumehood", *words, env=remote)
    hide = f"mount -t tmpfs -o uid={dev.user.uid} none {unshared}; touch {unshared}/file; " if unshared else ""
    apart = ["unshare", "--mount", "--uts", "sh", "-ec", f'hostname laptop; {hide}exec "$@"', "sh"]
    at = command.index("env")
    return lab.run(*command[:at], *apart, *command[at:], check=False, capture_output=True, text=True, input="")


def test_a_folder_that_the_engines_machine_does_not_share_is_an_error(dev):
    data = dev.folder("data")
    dev.write("src/app/file", "shared")
    words = ("exec", "--mount", data, "--", "cat", "file")
    for unshared in (dev.project, data):
        done = from_another_machine(dev, unshared, *words)
        assert (done.returncode, done.stdout) == (125, "")
        assert f"does not share {unshared}" in done.stderr
    assert from_another_machine(dev, None, *words).stdout == "shared"
    assert [path.name for path in dev.project.iterdir() if path.name.startswith(".fumehood-")] == []
