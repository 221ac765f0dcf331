import uuid

import pytest

from tests.support.serving import Api, serving


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served"), hidden_stack_tags=("hidden",)) as running:
        yield running


@pytest.fixture
def api(service):
    """A project of the test's own."""
    return Api(service.config.url, uuid.uuid4().hex)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def on_each_database(request, tmp_path):
    if request.param == "sqlite":
        yield request.getfixturevalue("api")
        return
    url = request.getfixturevalue("postgres_url")
    with serving(tmp_path, database_url=url, hidden_stack_tags=("hidden",)) as running:
        yield Api(running.config.url)
