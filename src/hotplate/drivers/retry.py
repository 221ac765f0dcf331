"""How a driver survives a call whose reply is lost."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from hotplate.cloud.transport import LostReply
from hotplate.drivers.base import Resource

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

_RERUNS = 10


def retry_after_lost_reply(
    step: Callable[Concatenate[S, Resource, P], Awaitable[T]],
) -> Callable[Concatenate[S, Resource, P], Coroutine[Any, Any, T]]:
    """Run a driver's method again from its start when one of its calls raises `LostReply`.

    The method must read the cloud before it acts, so that a second run skips what is done. The call
    has had time to land by then. Never put this on `create`, which the engine retries by itself,
    after `find`.
    """

    @wraps(step)
    async def run(self: S, resource: Resource, /, *args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_RERUNS):
            try:
                return await step(self, resource, *args, **kwargs)
            except LostReply:
                cloud = resource.host.cloud
                await cloud.sleep(cloud.transport.settle_seconds)
        return await step(self, resource, *args, **kwargs)

    return run
