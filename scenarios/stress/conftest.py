import random

import pytest

from harness import stress


@pytest.fixture
def dice(engine):
    """One seed gives one series of faults."""
    return random.Random(f"{stress.SEED} {engine}")


@pytest.fixture
def dev(workstation):
    made = workstation()
    yield made
    stress.assert_nothing_is_left(made)
