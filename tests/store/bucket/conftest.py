import uuid
from contextlib import ExitStack, closing

import pytest

from hotplate.sandbox import open_sandbox
from hotplate.store.bucket import database
from tests.support.buckets import proxied
from tests.support.world import World


@pytest.fixture
def runner(bucket, tmp_path, monkeypatch):
    """Gives a `World` with a home of its own. All have one bucket and one cloud."""
    monkeypatch.setattr(database, "FRESH_SECONDS", 0)  # so that no test has to wait for news
    with closing(open_sandbox(tmp_path / "cloud")) as cloud, ExitStack() as worlds:

        def start(**options):
            world = World(tmp_path / uuid.uuid4().hex, cloud, database_url=bucket.url, **options)
            return worlds.enter_context(closing(world))

        yield start


@pytest.fixture
def proxy(bucket, monkeypatch):
    """Whatever opens the bucket goes through it."""
    with proxied(bucket.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy
