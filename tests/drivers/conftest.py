import pytest

from tests.support.faults import FragileWorld


@pytest.fixture
def world(tmp_path):
    world = FragileWorld(tmp_path / "world")
    yield world
    world.close()
