"""Step 5 for an image of another architecture, as far as qemu can go. `invoke test-image --arch` runs it."""

import subprocess

import pytest

from harness import image_lab, lab
from harness.image_lab import ENGINE, output
from harness.workstation import Workstation, reaches

pytestmark = pytest.mark.timeout(7200)


@pytest.fixture
def emulated(full_image):
    dev = Workstation(ENGINE)
    dev.env["FUMEHOOD_IMAGE"] = full_image
    if dev.run(ENGINE, "image", "inspect", full_image, check=None).returncode:
        with subprocess.Popen([*image_lab.client(ENGINE), "save", full_image], stdout=subprocess.PIPE) as saved:
            output(*dev.command(ENGINE, "load"), stdin=saved.stdout)
    yield dev
    dev.close()


@pytest.fixture
def launching(emulated, full_image):
    """Every launch runs nftables. Where qemu cannot, the launch must be refused, and nothing more can be shown."""
    nft = emulated.run(ENGINE, "run", "--rm", "--cap-add=NET_ADMIN", full_image, "nft", "list", "ruleset", check=None)
    if "Unable to initialize Netlink socket" in nft.stderr:
        assert "Netlink" in emulated.refusal("exec", "--", "touch", "ran", timeout=600)
        assert not (emulated.project / "ran").exists()
        pytest.skip("qemu cannot run nftables; the launch was refused, as it must be")
    return emulated


def test_files_belong_to_the_user(launching):
    said = launching.inside("touch made; id -u; dpkg --print-architecture", timeout=600)
    assert said.split() == [str(lab.DEV.uid), image_lab.ARCH]
    made = (launching.project / "made").stat()
    assert (made.st_uid, made.st_gid) == (lab.DEV.uid, lab.DEV.gid)


def test_the_firewall_rejects_the_lan(launching):
    assert launching.works(reaches(lab.INTERNET_V4)) and not launching.works(reaches(lab.ROUTER_V4))
