"""`shell --root` and `--allow-pkg` can change the image's files, and nothing of the host's."""

import subprocess
import sys

import pytest

from harness import lab

CONTROL = "Package: fume-demo\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: a demonstration\n"


def as_root(dev, script, *flags):
    return dev.fumehood("shell", *flags, "--root", "-ec", script, check=None).returncode == 0


def test_root_leaves_the_host_no_file_and_changes_none(dev):
    dev.inside("mkdir -m 777 open; cp /bin/true mine")
    assert as_root(dev, "echo hi > /etc/greeting")
    assert dev.inside("cat /etc/greeting") == "hi"
    assert not as_root(dev, f"touch {dev.project}/open/file")
    as_root(dev, f"unset LD_PRELOAD; chown 0 {dev.project}/mine || chmod 4755 {dev.project}/mine")
    found = (dev.project / "mine").stat()
    assert (found.st_uid, found.st_mode & 0o7777) == (dev.user.uid, 0o755)
    assert list((dev.project / "open").iterdir()) == []


@pytest.fixture
def archive(dev):
    """The address of a package archive in the lab's world."""
    dev.write("deb/DEBIAN/control", CONTROL)
    dev.write("deb/DEBIAN/postinst", "#!/bin/sh\nset -e\nchown daemon:daemon /usr/bin/fume-demo\n", mode=0o755)
    dev.write("deb/usr/bin/fume-demo", "#!/bin/sh\necho demonstrated\n", mode=0o755)
    dev.write("archive/Packages", CONTROL + "Filename: ./demo.deb\n")
    dev.sh("""cd ~/archive; dpkg-deb --root-owner-group -b ../deb demo.deb
        printf 'Size: %s\\nSHA256: %.64s\\n' $(stat -c %s demo.deb) "$(sha256sum demo.deb)" >> Packages""")
    argv = [*lab.enter("world", dev.home / "archive"), sys.executable, "-um", "http.server", "0"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f"http://internet.test:{server.stdout.readline().split()[5]}"
        server.kill()


def test_allow_pkg_installs_by_name_only_for_the_sandboxs_life(dev, archive):
    assert (
        "ask the user for `fumehood --allow-pkg`" in dev.fumehood("exec", "sudo", "apt-get", "update", check=1).stderr
    )
    sources = f"rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] {archive} ./' > /etc/apt/sources.list"
    assert as_root(dev, sources, "--allow-pkg")
    for words in (
        "sh",
        "apt-get install ./x.deb",
        "apt-get install -o A=B x",
        "apt-get remove git",
        "apt-get install git-",
    ):
        assert (
            "only `apt-get install NAME...`"
            in dev.fumehood("exec", "--allow-pkg", "sudo", *words.split(), check=1).stdout
        )
    done = dev.fumehood(
        "exec", "--allow-pkg", "sh", "-c", "sudo apt-get update && sudo apt-get install -y fume-demo && fume-demo"
    )
    assert done.stdout.endswith("demonstrated\n")
    assert "fumehood pkg add --project --apt fume-demo" in done.stderr
    dev.fumehood("stop")
    assert not dev.works("fume-demo", "--allow-pkg")


@pytest.mark.parametrize("engine", ["rootless-docker"])
def test_both_are_refused_where_the_agent_is_uid_0(dev):
    for words in (("shell", "--root"), ("exec", "--allow-pkg", "true")):
        assert "cannot work where the agent is UID 0" in dev.refusal(*words)
