"""Looking at sandboxes, checking the machine, and clearing away."""

import json
import shutil

import pytest

API_PROGRAM = """
import fumehood
with fumehood.Sandbox(".", "--ro") as sandbox:
    print(sandbox.run(["cat"], input="piped", text=True).stdout, sandbox.run(["touch", "x"]).returncode)
    print(sandbox.claude("--version", text=True).stdout.split(" ", 1)[1], end="")
try:
    fumehood.Sandbox("/").start()
except fumehood.FumehoodError as error:
    print(error.problem)
"""


def test_status_list_and_stop(dev):
    other = dev.folder("src/other")
    dev.session()
    dev.inside("true", cwd=other)
    assert "(1 session)" in dev.fumehood("status").stdout
    assert [line.split()[0] for line in dev.fumehood("list").stdout.splitlines()] == [
        "PROJECT",
        "~/src/app",
        "~/src/other",
    ]
    dev.fumehood("stop")
    assert [one["project"] for one in json.loads(dev.fumehood("list", "--json").stdout)] == [str(other)]
    dev.fumehood("stop", "--all")
    assert dev.containers() == []


def test_clean_names_what_is_lost_and_touches_only_ours(dev):
    gone = dev.folder("src/gone")
    dev.inside("head -c 3M /dev/zero > ~/big")
    dev.inside("mkdir -p ~/.claude/a/b; chmod 0 ~/.claude/a", cwd=gone)
    dev.fumehood("stop", "--all")
    shutil.rmtree(gone)
    stranger = dev.client.volumes.create(f"fumehood-{dev.home.name}")
    try:
        listed = json.loads(dev.fumehood("clean", "--list", "--json").stdout)
        assert max(item["bytes"] or 0 for item in listed if item["project"] == str(dev.project)) > 3_000_000
        assert "~/src/gone (gone)" in dev.refusal("clean", "--prune")
        dev.fumehood("clean", "--prune", "--yes")
        assert {volume.attrs["Labels"]["fumehood.project"] for volume in dev.volumes()} == {str(dev.project)}
        assert dev.works("[ -e ~/big ]")
        assert "login `default`" in dev.refusal("clean", "--all")
        dev.fumehood("clean", "--all", "--yes")
        assert dev.volumes() == dev.containers() == []
        assert dev.fumehood("clean", "--list").stdout == "nothing is stored\n"
        assert dev.client.images.get(dev.image)
    finally:
        stranger.remove()


def checks(dev, command, *flags, **options):
    return {one["check"]: one for one in json.loads(dev.fumehood(command, "--json", *flags, **options).stdout)}


def test_doctor_checks_the_machine_and_prints_fixes(dev):
    found = checks(dev, "doctor")
    assert {"engine", "rootless", "storage", "cgroups", "ssh", "emulation", "disk", "image", "login"} <= set(found)
    assert (found["image"]["state"], found["login"]["state"]) == ("ok", "warn")
    assert checks(dev, "doctor", "--with", "java,deno")["image"]["fix"] == "run `fumehood build`"
    broken = checks(dev, "doctor", "--engine", "docker", env={"DOCKER_HOST": f"unix://{dev.home}/none"}, check=1)
    assert broken["engine"]["fix"] == "make `docker info` succeed"


def test_verify_passes_and_notices_a_hole(dev):
    assert {one["state"] for one in checks(dev, "verify").values()} == {"ok"}
    assert dev.containers() == dev.volumes() == []
    dev.write("open", "#!/bin/sh\n", mode=0o755)
    holed = checks(dev, "verify", f"--engine-arg=--volume={dev.home}/open:/usr/libexec/fumehood/firewall:ro", check=1)
    assert [name for name, one in holed.items() if one["state"] == "fail"] == ["host"]


@pytest.mark.parametrize("engine", ["podman"])
def test_completion(dev):
    def completes(*words):
        setup = f"COMP_WORDS=(fumehood {' '.join(words)}); COMP_CWORD={len(words)}"
        return dev.sh(f'eval "$(fumehood completion bash)"; {setup}; _fumehood; echo "${{COMPREPLY[@]}}"')

    assert completes("st") == "status stop"
    assert completes("--idle") == "--idle-timeout"
    assert completes("--engine", "p") == "podman"


def test_the_python_api(dev):
    assert dev.run("python", "-c", API_PROGRAM).stdout.splitlines() == [
        "piped 1",
        "(Claude Code)",
        "/ is the whole file system, so it cannot be the project",
    ]
    assert dev.containers() == []
