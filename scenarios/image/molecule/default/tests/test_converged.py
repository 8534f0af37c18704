"""Molecule's verify step."""

import os

import pytest

from harness import image_lab
from harness.image_tools import check_tool, tools_of


@pytest.fixture(scope="module")
def converged():
    return image_lab.host_of(image_lab.ENGINE, os.environ["IMAGE_TEST_CONTAINER"])


@pytest.mark.parametrize("name", tools_of(image_lab.toolchains(image_lab.ARCH)))
def test_tool_works(converged, name):
    check_tool(converged, name, image_lab.ARCH)
