import pytest

from hotplate.app.workspace import Workspace
from tests.support.command import spawn
from tests.support.console import Visitor
from tests.support.world import World


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def world(tmp_path, database_url):
    world = World(tmp_path / "home", database_url=database_url)
    yield world
    world.close()


@pytest.fixture
def workspace(world, database_url):
    with Workspace(world.home, database_url, world.home / "key") as workspace:
        yield workspace


@pytest.fixture
def visitor(workspace):
    return Visitor(workspace)


@pytest.fixture
def view(world, visitor):
    """Gives the JSON of a view of the stack `demo`."""

    def get(name, status=200, **query):
        path = f"/api/stacks/{world.stack().id}/{name}"
        response = visitor.get(path, params=query, headers=visitor.session)
        assert response.status_code == status, response.text
        return response.json()

    return get


@pytest.fixture
def url(world):
    """What a running `hotplate ui` has printed."""
    with spawn("ui", env={"HOTPLATE_HOME": str(world.home)}) as process:
        printed = process.stdout.readline().strip()
        try:
            yield printed
        finally:
            process.terminate()
        log = process.stderr.read()
    assert printed.partition("token=")[2] not in log
    assert "Traceback" not in log
