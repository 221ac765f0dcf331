"""A visitor to the console, with no browser."""

import asyncio
import re
from functools import cached_property

import httpx

from hotplate.console.app import create_console
from hotplate.console.guard import Tokens


class Visitor:
    """A client with a cookie jar. It has not shown a token."""

    def __init__(self, workspace):
        self.tokens = Tokens()
        transport = httpx.ASGITransport(create_console(workspace, self.tokens))
        self._client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1:8000")

    def get(self, path, method="GET", **options):
        return asyncio.run(self._client.request(method, path, **options))

    @cached_property
    def session(self):
        """The header that opens the data, from the page that a token has opened."""
        page = self.get("/", params={"token": self.tokens.issue()}).text
        return {"Authorization": "Bearer " + re.search(r'"session" content="(.+?)"', page)[1]}
