import pytest

from harness import egress_world


@pytest.fixture(scope="package")
def _world():
    with egress_world.world() as made:
        yield made


@pytest.fixture
def world(_world):
    _world.reset()
    return _world


@pytest.fixture
def dev(engine, world):
    made = egress_world.Online(engine, world)
    yield made
    made.close()
