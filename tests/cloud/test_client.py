import asyncio
from collections import Counter
from contextlib import nullcontext

import pytest

from hotplate.cloud.client import RETRIES, Cloud
from hotplate.cloud.deadlines import Stalled, announcer
from hotplate.cloud.features import Feature, Unsupported
from hotplate.cloud.transport import (
    CALLS_IN_FLIGHT,
    CloudError,
    Collection,
    Conflict,
    LostReply,
    Misrouted,
    Response,
    Unreachable,
    error_from,
    object_path,
    path_of,
)
from hotplate.errors import HotplateError
from tests.support.virtual_time import now, run_in_virtual_time

SERVERS = Collection("compute", "/servers", "server", "servers", list_path="/servers/detail")
OK = Response(200, {})


class Scripted:
    """Gives its replies in order, and then the last one for ever."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []
        self.times = []

    async def send(self, request):
        self.requests.append(request)
        self.times.append(now())
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return reply


def send(transport, method):
    return run_in_virtual_time(Cloud(transport).request("network", method, "/ports"))


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
@pytest.mark.parametrize("trouble", [Response(503), Response(500), LostReply("lost")])
def test_a_call_that_is_safe_to_repeat_is_retried(method, trouble):
    assert send(Scripted(trouble, trouble, OK), method) is OK


@pytest.mark.parametrize("trouble", [Response(503), Response(500), LostReply("lost")])
def test_a_create_that_may_have_happened_is_never_sent_again(trouble):
    transport = Scripted(trouble, OK)
    with pytest.raises(LostReply):
        send(transport, "POST")
    assert len(transport.requests) == 1


@pytest.mark.parametrize(
    "trouble",
    [
        Response(429),
        Response(498),
        Response(413, None, {"retry-after": "2"}),
        Response(409, {"message": "This subnet is being modified by another concurrent operation"}),
        Unreachable("refused"),
    ],
)
def test_a_create_that_cannot_have_happened_is_retried(trouble):
    assert send(Scripted(trouble, OK), "POST") is OK


def test_retries_back_off_and_end():
    transport = Scripted(Response(503, b"<html><body><h1>Service Unavailable</h1></body></html>"))
    with pytest.raises(CloudError, match=r"Neutron said: Service Unavailable \(HTTP 503\)"):
        send(transport, "GET")
    assert transport.times == [0.5 * (2**n - 1) for n in range(RETRIES + 1)]


@pytest.mark.parametrize("seconds", [7, 90])
def test_retry_after_is_honoured(seconds):
    transport = Scripted(Response(429, None, {"retry-after": str(seconds)}), OK)
    send(transport, "GET")
    assert transport.times == [0, seconds]


@pytest.mark.parametrize("headers", [{}, {"retry-after": "0"}])
def test_cinders_quota_error_is_no_rate_limit(headers):
    transport = Scripted(Response(413, {"overLimit": {"message": "Over quota"}}, headers), OK)
    with pytest.raises(CloudError, match="Over quota"):
        send(transport, "POST")


def too_new(message):
    return Response(406, {"computeFault": {"code": 406, "message": message}})


YOGA = too_new("Version 2.96 is not supported by the API. Minimum is 2.1 and maximum is 2.90.")


@pytest.mark.parametrize(("refusal", "newest"), [(YOGA, "2.90"), (too_new("No."), "2.60")])
def test_an_older_service_is_asked_at_its_newest_microversion(refusal, newest):
    async def scenario():
        for version in ("2.96", "2.96", "2.10"):
            await cloud.get("compute", "/servers", microversion=version)

    cloud = Cloud(Scripted(refusal, OK))
    run_in_virtual_time(scenario())
    sent = [request.microversion for request in cloud.transport.requests]
    assert sent == ["2.96", newest, newest, "2.10"]


def test_a_call_that_needs_a_feature_is_never_sent_without_it():
    cloud, feature = Cloud(Scripted(YOGA, OK)), Feature("this", "compute", "Zed", "2.93")
    with pytest.raises(Unsupported, match=r"Nova 2.93 \(OpenStack Zed or later\).* has 2.90"):
        run_in_virtual_time(cloud.post("compute", "/servers", needs=feature))
    assert len(cloud.transport.requests) == 1


def test_a_cloud_from_before_queens_is_refused():
    cloud = Cloud(Scripted(too_new("Minimum is 2.1 and maximum is 2.53.")))
    with pytest.raises(Unsupported, match="Queens or later"):
        run_in_virtual_time(cloud.get("compute", "/servers", microversion="2.96"))


def test_a_refusal_is_not_retried_and_carries_its_request_id():
    body = {"NeutronError": {"type": "InUse", "message": "It is in use.", "detail": ""}}
    transport = Scripted(Response(409, body, {"x-openstack-request-id": "req-1"}), OK)
    with pytest.raises(Conflict, match=r"It is in use\. \(HTTP 409, req-1\)"):
        send(transport, "DELETE")


@pytest.mark.parametrize(
    "body",
    [
        {"badRequest": {"code": 400, "message": "No good"}},
        {"faultcode": "Client", "faultstring": "No good", "debuginfo": None},
        {"error_message": {"faultstring": "No good"}},
        {"code": 400, "title": "Bad Request", "description": "No good"},
        {"code": 400, "type": "invalid_object", "errors": {"errors": [{"message": "No good"}]}},
        b"No\n\n good",
    ],
)
def test_each_service_is_quoted_in_plain_words(body):
    assert error_from("compute", Response(400, body)).said == "No good"


def test_text_stays_one_segment_of_a_path():
    assert path_of("os-keypairs", "../a b?c#d%") == "/os-keypairs/..%2Fa%20b%3Fc%23d%25"
    for text in ("", ".", ".."):
        with pytest.raises(HotplateError):
            path_of("os-keypairs", text)


@pytest.mark.parametrize(
    ("name", "path"),
    [("dir/a b?", "/box/dir/a%20b%3F"), ("dir/", "/box/dir/"), ("a/../b", "/box/a%2F..%2Fb")],
)
def test_an_objects_slashes_are_quoted_only_where_they_would_lead_elsewhere(name, path):
    assert object_path("box", name) == path


@pytest.mark.parametrize(
    "link",
    [
        {"items_links": [{"rel": "next", "href": "http://wrong.invalid/v2/items?marker=1"}]},
        {"links": {"self": "x", "next": "http://wrong.invalid/v2/items?marker=1"}},
        {"next": "/v2/items?marker=1"},
    ],
)
def test_a_list_follows_each_style_of_paging(link):
    pages = Scripted(Response(200, {"items": [1], **link}), Response(200, {"items": [2]}))
    found = run_in_virtual_time(Cloud(pages).list("image", "/items", "items", params={"a": "b"}))
    assert found == [1, 2]
    assert (pages.requests[1].path, pages.requests[1].params) == (
        "/items",
        {"a": "b", "marker": ["1"]},
    )


class Building:
    """Servers that turn active at the given times, behind calls that take a while."""

    def __init__(self, ready_at, unlisted=(), call_seconds=0.01):
        self.ready_at = ready_at
        self.call_seconds = call_seconds
        self.unlisted = unlisted
        self.calls = Counter()  # in each second
        self.in_flight = self.most_in_flight = 0

    def _server(self, id):
        return {"id": id, "status": "ACTIVE" if now() >= self.ready_at[id] else "BUILD"}

    async def send(self, request):
        self.calls[int(now())] += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.call_seconds)
        self.in_flight -= 1
        id = request.path.rpartition("/")[2]
        if id == "detail":
            ids = (id for id in self.ready_at if id not in self.unlisted)
            return Response(200, {"servers": list(map(self._server, ids))})
        return Response(200, {"server": self._server(id)}) if id in self.ready_at else Response(404)


async def seen_active(cloud, id, start=0):
    await asyncio.sleep(start)
    found = await cloud.watch(SERVERS, id, lambda server: server["status"] == "ACTIVE")
    return found and now()


async def together(coroutines):
    return await asyncio.gather(*coroutines)


@pytest.mark.parametrize("operations", [1, 10])
def test_a_thousand_waiters_stay_under_twenty_calls_a_second(operations):
    nova = Building({str(n): n / 500 + 4 for n in range(1000)})
    clouds = [Cloud(nova) for _ in range(operations)]
    waits = (seen_active(clouds[n % operations], str(n), n / 500) for n in range(1000))
    times = run_in_virtual_time(together(waits))
    nova.calls[0] -= operations - 1  # no operation waits for its very first poll
    assert max(nova.calls.values()) < 20
    assert all(
        0 <= time - ready < 6 for time, ready in zip(times, nova.ready_at.values(), strict=True)
    )


@pytest.mark.parametrize(("ready", "slack"), [(0, 0.02), (1, 0.3), (20, 1.3), (600, 5.1)])
def test_a_lone_waiter_notices_soon(ready, slack):
    assert run_in_virtual_time(seen_active(Cloud(Building({"a": ready})), "a")) < ready + slack


def test_waiters_who_began_at_different_times_poll_as_one_and_notice_together():
    alone, nova = Building({"a": 20}), Building({str(n): 20 for n in range(10)})
    run_in_virtual_time(seen_active(Cloud(alone), "a", 3))
    cloud = Cloud(nova)
    times = run_in_virtual_time(together(seen_active(cloud, str(n), n / 3) for n in range(10)))
    assert len(set(times)) == 1
    assert sum(nova.calls[n] for n in range(4, 22)) <= sum(alone.calls.values())


def test_a_new_waiter_does_not_sit_out_the_pause_of_an_old_one():
    cloud = Cloud(Building({"old": 200, "new": 0}))
    waits = [seen_active(cloud, "old"), *(seen_active(cloud, "new", n) for n in range(100, 105))]
    _, *times = run_in_virtual_time(together(waits))
    assert times == pytest.approx(range(100, 105), abs=0.1)


def test_one_waiters_error_leaves_the_others_waiting():
    async def scenario():
        cloud = Cloud(Building({"a": 1, "b": 1}))
        faulty = cloud.watch(SERVERS, "a", lambda server: server["no such field"])
        return await asyncio.gather(faulty, seen_active(cloud, "b"), return_exceptions=True)

    error, seen = run_in_virtual_time(scenario())
    assert isinstance(error, KeyError) and seen >= 1


def test_where_listing_is_forbidden_each_object_is_read_and_fails_alone():
    class Forbidding(Building):
        async def send(self, request):
            reply = await super().send(request)
            return Response(403) if request.path.endswith(("/detail", "/a")) else reply

    async def scenario():
        cloud = Cloud(Forbidding({"a": 1, "b": 1, "c": 2}))
        waits = (seen_active(cloud, id) for id in "abc")
        return await asyncio.gather(*waits, return_exceptions=True)

    a, b, c = run_in_virtual_time(scenario())
    assert a.status == 403 and 1 <= b < c


def test_polls_take_at_most_a_third_of_a_slow_services_time():
    nova = Building({str(n): 30 for n in range(10)}, call_seconds=0.5)
    cloud = Cloud(nova)
    times = run_in_virtual_time(together(seen_active(cloud, str(n), n / 3) for n in range(10)))
    assert sum(count for second, count in nova.calls.items() if second < 30) <= 20
    assert max(times) < 35


def test_a_very_slow_poll_delays_the_next_by_a_second_at_most():
    cloud = Cloud(Building({"a": 5}, call_seconds=4))
    assert run_in_virtual_time(seen_active(cloud, "a")) < 4 + 1.1 + 4


def test_a_slow_poll_that_ends_its_waits_does_not_delay_the_next():
    cloud = Cloud(Building({"a": 0, "b": 0}, call_seconds=1))
    waits = seen_active(cloud, "a"), seen_active(cloud, "b", start=0.5)
    assert run_in_virtual_time(together(waits)) == [1, 2]


def test_an_object_that_a_list_lacks_is_not_taken_for_gone():
    cloud = Cloud(Building({"a": 2, "b": 2}, unlisted={"b"}))
    a, b, c = run_in_virtual_time(together(seen_active(cloud, id) for id in "abc"))
    assert a >= 2 and b >= 2 and c is None


def test_a_cancelled_waiter_does_not_disturb_the_others():
    async def scenario():
        cloud = Cloud(Building({"a": 1, "b": 1}))
        first, second = (asyncio.create_task(seen_active(cloud, id)) for id in "ab")
        await asyncio.sleep(0.005)
        first.cancel()
        return await second

    assert run_in_virtual_time(scenario()) >= 1


class Interrupted(Building):
    """It answers with the trouble until the given time."""

    def __init__(self, ready_at, trouble, until):
        super().__init__(ready_at)
        self.trouble, self.until = trouble, until

    async def send(self, request):
        if now() >= self.until:
            return await super().send(request)
        if isinstance(self.trouble, Exception):
            raise self.trouble
        return self.trouble


@pytest.mark.parametrize("ids", ["a", "abc"])
@pytest.mark.parametrize(
    "trouble", [Response(503), Response(429), Unreachable("refused"), LostReply("lost")]
)
def test_polls_outlast_an_outage(trouble, ids):
    cloud = Cloud(Interrupted(dict.fromkeys(ids, 1), trouble, until=500))
    times = run_in_virtual_time(together(seen_active(cloud, id) for id in ids))
    assert all(500 <= time < 540 for time in times)


@pytest.mark.parametrize(
    ("trouble", "minutes"), [(Unreachable("down"), 11), (Misrouted("down"), 2)]
)
def test_an_outage_that_lasts_ends_the_wait(trouble, minutes):
    cloud = Cloud(Interrupted({"a": 1}, trouble, until=minutes * 60))
    with pytest.raises(Unreachable, match="down"):
        run_in_virtual_time(seen_active(cloud, "a"))


def test_a_wait_says_what_it_waits_for_and_ends_after_an_hour():
    async def scenario():
        announcer.set(lambda text: said.append((round(now() / 60), text)))
        for _ in range(3):  # those who have queued behind the first do not wait again
            with pytest.raises(
                Stalled, match=r"60 minutes of waiting for server a .*: it is BUILD"
            ):
                await seen_active(cloud, "a")
        return now()

    said, cloud = [], Cloud(Building({"a": 10_000}))
    assert 3600 <= run_in_virtual_time(scenario()) < 3610
    assert said == [(1, "Waiting for server a to be ready: it is BUILD")]


@pytest.mark.parametrize(("steps", "ends"), [(100, None), (2, 3600 + 1800)])
def test_only_a_new_state_is_progress(steps, ends):
    class Progressing(Building):
        def _server(self, id):
            return super()._server(id) | {"progress": now() // 1800 % steps}

    async def scenario():
        with pytest.raises(Stalled) if ends else nullcontext():
            await seen_active(Cloud(Progressing({"a": 9000})), "a")
        return now()

    assert run_in_virtual_time(scenario()) == pytest.approx(ends or 9000, abs=15)


def test_calls_in_flight_are_bounded():
    nova = Building({"a": 0})
    cloud = Cloud(nova)
    run_in_virtual_time(together(cloud.fetch(SERVERS, "a") for _ in range(100)))
    assert nova.most_in_flight == CALLS_IN_FLIGHT
