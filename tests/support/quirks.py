"""A world whose sandbox misbehaves as real clouds do, on a clock that jumps over every wait."""

import asyncio
import re
from contextlib import closing, contextmanager

import pytest

from hotplate.cloud.transport import Response
from hotplate.engine.engine import Engine
from hotplate.sandbox import open_sandbox
from tests.support.virtual_time import now, run_in_virtual_time
from tests.support.world import World

_LOOK_SECONDS = 20  # at the inbox, so that an hour costs few queries


class QuirkyCloud:
    """A transport that hands the calls that match a quirk to that quirk."""

    settle_seconds = 10.0

    def __init__(self, sandbox):
        self._sandbox = sandbox
        self.quirks = []
        self.calls = []  # as "POST compute /servers"
        self.last_call_at = 0.0  # in seconds since its operation began

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    def on(self, pattern, answer):
        """`answer` takes the request. Where it gives None, the sandbox answers."""
        self.quirks.append((re.compile(pattern), answer))

    def swallow(self, pattern):
        """Accept such calls, and do nothing."""
        self.on(pattern, lambda request: Response(202))

    def patch(self, pattern, **fields):
        """Set these fields on each object in the replies."""

        def patched(value):
            if isinstance(value, list):
                return list(map(patched, value))
            if isinstance(value, dict):
                inner = {key: patched(each) for key, each in value.items()}
                return value | fields if "id" in value else inner
            return value

        def answer(request):
            reply = self.handle(request)
            return Response(reply.status, patched(reply.body))

        self.on(pattern, answer)

    def delay(self, pattern):
        """Answer the next such call with 504. Gives the function that lets it land after all."""
        held = []

        def answer(request):
            held.append(request)
            return Response(504) if len(held) == 1 else None

        self.on(pattern, answer)
        return lambda: self.handle(held[0])

    async def send(self, request):
        line = f"{request.method} {request.service} {request.path}"
        self.calls.append(line)
        self.last_call_at = now()
        for pattern, answer in self.quirks:
            if pattern.search(line) and (reply := answer(request)) is not None:
                return reply
        return await self._sandbox.send(request)


@contextmanager
def quirky_world(home):
    with closing(open_sandbox(home)) as sandbox, pytest.MonkeyPatch.context() as patch:
        patch.setattr(asyncio, "run", run_in_virtual_time)
        with closing(World(home, QuirkyCloud(sandbox))) as world:
            world.sandbox = sandbox
            world.engine = Engine(world.store, world.engine.limits, look_seconds=_LOOK_SECONDS)
            yield world
