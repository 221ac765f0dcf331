"""Sees a step through lost replies."""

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


def persists(
    step: Callable[Concatenate[S, Resource, P], Awaitable[T]],
) -> Callable[Concatenate[S, Resource, P], Coroutine[Any, Any, T]]:
    """For a driver's method that looks before it acts, and makes calls that cannot be resent."""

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
