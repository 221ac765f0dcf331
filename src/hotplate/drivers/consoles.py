"""Quotes the console log of a server that has not called back."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hotplate.drivers import driver_for
from hotplate.drivers.base import Host, Resource
from hotplate.errors import HotplateError

_LINES = 20
_LONGEST_TAIL = 3000
_MOST_SERVERS = 3
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def quotable(host: Host, text: str) -> str:
    """The end of what a guest wrote, fit for an event and for a terminal."""
    lines = host.mask(_ESCAPES.sub("", text)).rstrip().splitlines()[-_LINES:]
    return "\n".join(lines)[-_LONGEST_TAIL:]


async def console_report(servers: Sequence[Resource]) -> str:
    """Text to append to an error: how the logs of the first few servers with a console end."""
    reports: list[str] = []
    for server in servers:
        if len(reports) < _MOST_SERVERS and (ending := await _ending(server)):
            reports.append(f"\nThe console log of {server.address} {ending}")
    return "".join(reports)


async def _ending(server: Resource) -> str | None:
    driver = driver_for(server.type.name)
    try:
        log = await driver.console_log(server, _LINES) if driver else None
    except HotplateError as error:
        return f"cannot be read: {error.message}"
    if log is None:
        return None
    tail = quotable(server.host, log)
    return f"ends:\n{tail}" if tail else "is empty."
