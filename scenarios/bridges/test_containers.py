"""--containers. No registry answers in the lab, so the first image is made from the sandbox's own programs."""

import pytest

from harness import lab
from harness.workstation import reaches

pytestmark = [pytest.mark.nightly, pytest.mark.timeout(1200)]

BASE = """
programs=$(for name in sh cat chown id nc sleep; do echo /usr/bin/$name; done)
libraries=$(ldd $programs | grep -o '/[^ ]*\\.so[^ ]*' | sort -u)
tar -ch --owner=70 $programs /bin/sh $libraries 2>/dev/null | docker import - localhost/base
"""
DOCKERFILE = "FROM localhost/base\nRUN echo by the build > /built && chown 70:70 /built\nUSER 70\n"
COMPOSE = """
services:
  server:
    build: .
    command: [sh, -c, "while :; do cat /built | nc -Nl 80; done"]
    ports: ["8000:80"]
  client:
    image: localhost/base
    command: [sh, -c, "until nc server 80 </dev/null >/out/heard; do sleep 0.2; done"]
    volumes: [".:/out"]
"""


@pytest.fixture
def inside(dev):
    lab.image(dev.engine, "--with=none", "--containers")
    return lambda script: dev.inside(script, "--containers", timeout=120)


def test_it_builds_runs_and_composes_under_the_same_firewall_and_keeps_its_images(dev, inside):
    dev.git_project()
    dev.write("src/app/Dockerfile", DOCKERFILE)
    dev.write("src/app/compose.yaml", COMPOSE)
    inside(BASE + "docker build -t made .")
    assert inside("docker run --rm made cat /built") == "by the build"
    assert inside("podman run --rm --userns=keep-id:uid=70,gid=70 --user=70:70 made id -u") == "70"
    composed = "docker compose up -d >&2; docker wait app-client-1 >&2; nc 127.0.0.1 8000 </dev/null"
    assert inside(composed) == "by the build"
    assert (dev.project / "heard").read_text() == "by the build\n"
    assert (dev.project / "heard").stat().st_uid == dev.user.uid
    assert inside("docker ps -q; pgrep -x nc || true") == ""

    for options in ("", "--network=host --cap-add=ALL"):
        for address, outcome in ((lab.INTERNET_V4, "open"), (lab.ROUTER_V4, "shut"), (lab.WORKSTATION_V4, "shut")):
            dev.sh(reaches(address))
            assert (
                inside(f"docker run --rm {options} made sh -c '{reaches(address)} && echo open || echo shut'")
                == outcome
            )

    confinement = dev.inspect()["HostConfig"]
    assert not confinement["Privileged"]
    assert inside("grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2").split() == ["0" * 16, "1", "2"]
    dev.fumehood("stop")
    assert inside("docker run --rm made cat /built") == "by the build"

    narrow = ("--containers", "--network=allowlist")
    for options in ("", "--network=host"):
        assert not dev.works(f"docker run --rm {options} made sh -c '{reaches(lab.INTERNET_V4)}'", *narrow)
    dev.inside("docker run --rm --network=host -e HTTPS_PROXY made sh -c 'nc -z localhost ${HTTPS_PROXY##*:}'", *narrow)
    assert not dev.works("command -v docker || command -v podman")


def test_it_counts_on_no_mount_within_a_lasting_folder_and_the_guard_still_works(dev, inside):
    dev.git_project()
    dev.write("src/app/.env", "TOKEN=1")
    assert "held in place by a mount" in dev.refusal("--containers", "--hide", ".env", "--dry-run")
    dev.inside("touch ~/usual")
    inside("[ ! -e ~/usual ]; touch ~/passing ~/.local/lasting; echo true | install /dev/stdin .git/hooks/pre-commit")
    assert not (dev.project / ".git/hooks/pre-commit").exists()
    assert "pre-commit" in dev.fumehood("review", "--json", check=None).stdout
    dev.fumehood("stop")
    inside("[ ! -e ~/passing ]; [ -e ~/.local/lasting ]")
