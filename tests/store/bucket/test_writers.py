"""Writers that meet in one log. A proxy holds one's commit up while another's gets in."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from unittest import mock

import pytest

from hotplate.app import lifecycle
from hotplate.engine.runtime.cancellation import Stop
from hotplate.errors import ConflictError
from hotplate.store.bucket import database, working_copy
from hotplate.store.copying import read_contents
from hotplate.store.database import StoreError
from hotplate.store.lease import BusyError, FencedError, Lease, is_leased
from hotplate.store.store import Changes
from hotplate.store.tables import stacks
from tests.store.bucket.writing import (
    NETWORK,
    at_next_commit,
    received,
    send,
    write_past_a_clean_up,
)
from tests.support.command import until
from tests.support.world import bound

WAIT = """
heat_template_version: wallaby
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  ready: {type: OS::Heat::WaitCondition, properties: {handle: {get_resource: handle}, timeout: 600}}
"""
ENDLESS = """
heat_template_version: wallaby
resources:
  slow: {type: OS::Heat::TestResource, properties: {action_wait_secs: {create: -1}}}
"""


@pytest.fixture
def pair(proxy, runner):
    """Two runners, and the id of a stack."""
    first = runner(sleep=asyncio.sleep)
    stack_id = first.up(NETWORK).stack.id
    return first, runner(), stack_id  # a writer knows a stack only by having read it


def test_two_stacks_that_bring_one_file_at_once_are_both_made(proxy, runner):
    first, second = runner(), runner()
    with at_next_commit(proxy, lambda: second.deploy(NETWORK, name="b")) as statuses:
        first.deploy(NETWORK, name="a")
    assert statuses == [412]
    third = runner()
    assert [stack.state for stack in third.store.stacks()] == ["CREATE_COMPLETE"] * 2
    assert read_contents(third.store.database) == read_contents(first.store.database)


@pytest.mark.parametrize("name", ["demo", "new"])
def test_of_two_operations_on_one_stack_one_is_refused_before_it_calls_the_cloud(proxy, pair, name):
    first, second, _ = pair
    with (
        at_next_commit(proxy, lambda: second.deploy(NETWORK, {"name": "won"}, name=name)),
        pytest.raises(ConflictError, match=f"stack {name} is being changed by another process"),
    ):
        first.deploy(NETWORK, {"name": "lost"}, name=name)
    names = {each.name for each in first.transport.objects()}
    assert "won" in names and "lost" not in names
    first.deploy(NETWORK, name=name)


def test_a_cancellation_that_comes_as_an_operation_ends_does_not_fail_it(proxy, pair):
    first, second, stack_id = pair
    with first.store.database.writing() as connection:
        stack = first.engine.submit(connection, bound(first.prepare(NETWORK)))
    ended = first.store.unfinished(stack_id)._replace(status="COMPLETE")
    with (
        at_next_commit(proxy, lambda: second.engine.cancel(stack)),
        first.store.database.writing() as connection,
    ):
        first.store.finish(connection, stack, ended)
    assert second.stack().state == "UPDATE_COMPLETE"
    assert received(second, stack_id) == []


@pytest.mark.parametrize("cleaned_up", [False, True])
def test_a_holder_that_is_paused_in_its_commit_is_fenced(proxy, pair, runner, cleaned_up):
    first, second, stack_id = pair

    def take_over():
        with second.store.database.writing() as connection:
            connection.execute(stacks.update().values(lease_until=0))
        second.deploy(NETWORK, {"name": "two"})
        if cleaned_up:
            write_past_a_clean_up(second, stack_id)

    with Lease(first.store.database, stack_id) as held:
        with first.store.database.writing() as connection:
            held.take(connection)
        with (
            at_next_commit(proxy, take_over) as statuses,
            pytest.raises(FencedError),
            first.store.database.writing() as connection,
        ):
            first.store.commit(connection, held, Changes(stack={"reason": "too late"}))
    assert statuses == [200 if cleaned_up else 412]  # the clean-up has freed the name
    for world in (first, second, runner()):
        assert world.stack().reason == "Stack UPDATE completed successfully"


def test_a_write_that_gets_a_freed_name_is_written_again(proxy, pair, runner):
    first, second, stack_id = pair
    with at_next_commit(proxy, lambda: write_past_a_clean_up(second, stack_id)) as statuses:
        send(first, stack_id, 7)
    assert statuses == [200]
    assert received(runner(), stack_id).count(7) == 1


def test_an_early_listing_that_shows_a_rival_under_the_same_name_confirms_nothing(
    proxy, pair, runner
):
    first, second, stack_id = pair
    proxy.latency = 0.1  # so that the listing is sent before the write is answered
    send(first, stack_id, 6)
    held, listed, statuses = threading.Event(), threading.Event(), []

    def answer(call):
        if call.is_commit:
            held.set()
            assert listed.wait(60)
            write_past_a_clean_up(second, stack_id)
            statuses.append((reply := proxy.forward(call)).status)
            return reply
        assert held.wait(60)
        proxy.answer, proxy.latency = proxy.forward, 0
        send(second, stack_id, 0)
        reply = proxy.forward(call)
        listed.set()
        return reply

    proxy.answer = answer
    with mock.patch.object(database, "_FRESH_FOR_WRITING_SECONDS", 60):
        send(first, stack_id, 7)
    assert statuses == [200]
    assert received(runner(), stack_id).count(7) == 1


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize("cleaned_up", [False, True])
def test_a_write_whose_reply_is_late_or_lost_counts_once(proxy, pair, runner, cleaned_up, is_lost):
    first, second, stack_id = pair

    def meanwhile(reply):
        write_past_a_clean_up(second, stack_id) if cleaned_up else send(second, stack_id, 0)
        return None if is_lost else reply

    with at_next_commit(proxy, after=meanwhile):
        send(first, stack_id, 7)
    assert received(runner(), stack_id).count(7) == 1


def test_a_writer_that_can_no_longer_tell_stops_as_in_a_crash(proxy, pair, monkeypatch):
    first, second, stack_id = pair
    monkeypatch.setattr(working_copy, "REMEMBERED_COMMITS", 5)
    with (
        at_next_commit(proxy, lambda: write_past_a_clean_up(second, stack_id)),
        pytest.raises(StoreError, match="held up for too long"),
    ):
        send(first, stack_id, 7)
    assert 7 not in received(first, stack_id)


def test_a_far_writer_gets_its_turn_beside_a_near_one_that_never_rests(runner, request):
    near = runner()
    stack_id, done = near.up(NETWORK).stack.id, threading.Event()
    proxy, far = request.getfixturevalue("proxy"), runner()
    proxy.latency = 0.2

    def write_without_rest():
        while not done.is_set():
            send(near, stack_id, 0)

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(write_without_rest)
        try:
            send(far, stack_id, 7)
        finally:
            done.set()
    writing.result()
    assert received(near, stack_id).count(7) == 1


def test_a_reader_sees_the_last_commit_while_a_writer_is_in_mid_commit(proxy, pair):
    first, second, stack_id = pair
    seen = []
    with at_next_commit(proxy, lambda: seen.append(received(second, stack_id))):
        send(first, stack_id, 7)
    assert [*seen, received(second, stack_id)] == [[], [7]]


def test_cancel_reaches_a_run_on_another_machine(pair):
    first, second, _ = pair
    with ThreadPoolExecutor() as threads:
        running = threads.submit(first.up, ENDLESS)
        until(lambda: "slow" in second.rows())
        second.engine.cancel(second.stack())
        assert running.result().stop is Stop.CANCELLED


def test_so_does_a_signal(pair):
    first, second, stack_id = pair
    with ThreadPoolExecutor() as threads:
        running = threads.submit(first.up, WAIT)
        until(lambda: second.store.waiting_rows(stack_id))
        lifecycle.signal(second.engine, second.stack(), second.rows()["handle"], {})
        assert running.result().succeeded


def test_a_lease_runs_out_by_the_clock_of_the_bucket(proxy, pair, monkeypatch):
    """The holder is on another machine, and is never seen again."""
    first, second, stack_id = pair
    ahead = 3600

    def with_a_later_date(call):
        reply = proxy.forward(call)
        reply.headers["Date"] = formatdate(time.time() + ahead, usegmt=True)
        return reply

    proxy.answer = with_a_later_date
    assert not is_leased(first.store.database, stack_id)  # by which it learns the date
    owner = "elsewhere 1 another-machine 0"
    with first.store.database.writing() as connection:
        until_then = first.store.database.now() + 1000
        connection.execute(stacks.update().values(lease_owner=owner, lease_until=until_then))
    with pytest.raises(BusyError, match="process 1 on elsewhere"):
        second.up(NETWORK)
    ahead += 1002
    assert not is_leased(second.store.database, stack_id)
    second.deploy(NETWORK)
