import pytest

from fumehood.image.spec import host_arch
from harness import image_lab

# Molecule runs its own tests, and without emulation the sandbox's own scenarios are step 5.
collect_ignore = ["molecule", *(["test_emulated.py"] if host_arch() == image_lab.ARCH else [])]


@pytest.fixture(scope="session")
def builder():
    return image_lab.online_builder(image_lab.ENGINE)


@pytest.fixture(scope="module")
def fetcher(builder):
    with builder.fetcher() as container:
        yield container


@pytest.fixture(scope="session")
def full_image():
    """With every toolchain but Node.js 24, which would replace Debian's. Molecule tests that one."""
    image_lab.enable_emulation(image_lab.ARCH)
    return image_lab.build(image_lab.ENGINE, f"--with={','.join(image_lab.FULL)}", arch=image_lab.ARCH)
