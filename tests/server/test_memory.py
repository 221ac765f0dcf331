"""A server's memory does not grow with the work that it has done. `make bench` has the long run."""

import gc
import logging
import sys

import pytest

from benchmarks.speed.client import Client
from hotplate.language import document
from hotplate.server.keystone import _Cache
from tests.support.serving import Api, serving
from tests.support.traffic import KINDS, run_lifecycle


@pytest.fixture(autouse=True)
def no_log_records():
    """pytest keeps every record until the test ends, and each poll of a client would add one."""
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


def live_blocks():
    gc.collect()
    return sys.getallocatedblocks()


@pytest.mark.parametrize(
    "store", ["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)]
)
def test_a_stack_that_has_gone_leaves_next_to_nothing(store, request, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "_MOST_PARSES", 2 * KINDS)  # so that a short run fills it
    monkeypatch.setattr(document, "_recent", document._recent)  # the server's ends with the test
    url = request.getfixturevalue("postgres_url") if store == "postgresql" else None
    with serving(tmp_path, database_url=url) as service:
        client = Client(service.config.url, "demo", "any")

        def blocks_after(numbers):
            for number in numbers:
                run_lifecycle(client, number)
            return live_blocks()

        warm = blocks_after(range(3 * KINDS))
        growth = blocks_after(range(3 * KINDS, 7 * KINDS)) - warm
    # The small caches of patterns and summaries are still filling. Its parsed files would be 800.
    assert growth / (4 * KINDS) < 150


def test_files_that_are_seen_once_do_not_pile_up(tmp_path):
    def blocks_after(requests):
        for request in requests:
            names = [f"file-{request}-{number}.yaml" for number in range(100)]
            empty = {"heat_template_version": "2021-04-16"}
            template = empty | {"resources": {name: {"type": name} for name in names}}
            files = dict.fromkeys(names, "heat_template_version: 2021-04-16")
            api.call("POST", "/validate", {"template": template, "files": files}, expect=200)
        return live_blocks()

    with serving(tmp_path) as service:
        api = Api(service.config.url)
        start = blocks_after([0])
        full = blocks_after(range(1, 12))
        later = blocks_after(range(12, 23))
    assert later - full < (full - start) / 4


def test_expired_tokens_are_let_go():
    cache, held = _Cache(most=100), object()
    unheld = sys.getrefcount(held)
    for number in range(50):
        cache.put(f"token {number}", held, until=1)
    cache.put("fresh", "caller", until=float("inf"))
    assert (sys.getrefcount(held), cache.get("fresh")) == (unheld, "caller")
