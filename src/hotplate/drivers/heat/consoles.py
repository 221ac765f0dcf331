"""The last words of a server that has not called back."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hotplate.drivers.base import Host, Resource
from hotplate.drivers.compute import SERVERS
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
    report = ""
    booted = [each for each in servers if each.type.name != "OS::Heat::DeployedServer"]
    for server in booted[:_MOST_SERVERS]:
        try:
            reply = await server.host.cloud.post(
                "compute",
                SERVERS.path_to(str(server.id), "action"),
                {"os-getConsoleOutput": {"length": _LINES}},
                idempotent=True,
            )
        except HotplateError as error:
            report += f"\nThe console log of {server.address} cannot be read: {error.message}"
        else:
            tail = quotable(server.host, reply.get("output") or "")
            report += f"\nThe console log of {server.address} "
            report += f"ends:\n{tail}" if tail else "is empty."
    return report
