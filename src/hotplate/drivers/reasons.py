"""Why work failed, from the logs that Nova and Cinder keep beside an object's status."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, Json, path_of

_WITH_DETAILS = "2.84"  # from which a failed event says what went wrong
_WITH_MESSAGES = "3.5"
_TOGETHER = timedelta(minutes=10)


class Tasks(NamedTuple):
    """A server's latest actions of one name, as its log has them."""

    have_ended: bool
    failure: str = ""  # a sentence, or nothing


async def latest_tasks(cloud: Cloud, server_id: str, action: str) -> Tasks:
    """With none in the log, all have ended. Where the log cannot be read, they have not."""
    path, failure = path_of("servers", server_id, "os-instance-actions"), ""
    get = partial(cloud.get, "compute", microversion=_WITH_DETAILS)
    try:
        named = [each for each in (await get(path))["instanceActions"] if each["action"] == action]
        # A host takes one server's tasks in turn and in any order. The newest is listed first.
        for entry in (each for each in named if _start(named[0]) - _start(each) < _TOGETHER):
            body = await get(path + path_of(entry["request_id"]))
            events = body["instanceAction"].get("events") or []
            if not events or not all(event.get("finish_time") for event in events):
                return Tasks(have_ended=False)
            for event in (each for each in events if each.get("result") == "Error"):
                said = event.get("details") or f"{event['event']} failed"
                failure = failure or f". Nova said: {said} ({entry['request_id']})"
    except CloudError:
        return Tasks(have_ended=False)
    return Tasks(True, failure)


def _start(entry: Json) -> datetime:
    return datetime.fromisoformat(entry["start_time"])


async def novas_reason(cloud: Cloud, server_id: str, action: str) -> str:
    """A sentence to append to an error, or nothing."""
    return (await latest_tasks(cloud, server_id, action)).failure


async def cinders_reason(cloud: Cloud, volume_id: str) -> str:
    """The newest message about the volume, as a sentence to append to an error, or nothing."""
    with suppress(CloudError):
        params = {"resource_uuid": volume_id}
        body = await cloud.get(
            "block-storage", "/messages", params=params, microversion=_WITH_MESSAGES
        )
        ours = (each for each in body["messages"] if each.get("resource_uuid") == volume_id)
        if newest := max(ours, key=lambda each: each["created_at"], default=None):
            return f". Cinder said: {newest['user_message']}"
    return ""
