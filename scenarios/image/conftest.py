import pytest

from harness import image_lab, lab

collect_ignore = ["molecule"]  # Molecule runs those itself.


@pytest.fixture(scope="session")
def builder():
    lab.up()
    return image_lab.online_builder(image_lab.ENGINE)


@pytest.fixture(scope="module")
def fetcher(builder):
    with builder.fetcher() as container:
        yield container


@pytest.fixture(scope="session")
def full_image():
    """With every toolchain but Node.js 24, which would replace Debian's. Molecule tests that one."""
    lab.up()
    image_lab.enable_emulation(image_lab.ARCH)
    return image_lab.build(image_lab.ENGINE, f"--arch={image_lab.ARCH}", f"--with={','.join(image_lab.FULL)}")
