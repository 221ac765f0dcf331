import time
from collections import Counter


class Meter:
    """A transport that notes each call."""

    def __init__(self, sandbox):
        self._sandbox, self._in_flight = sandbox, Counter()
        self.calls, self.most_in_flight = [], 0

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    async def send(self, request):
        self.calls.append((time.monotonic(), request))
        self._in_flight[request.service] += 1
        self.most_in_flight = max(self.most_in_flight, self._in_flight[request.service])
        try:
            return await self._sandbox.send(request)
        finally:
            self._in_flight[request.service] -= 1
