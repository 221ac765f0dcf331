import asyncio
import os
from contextlib import closing
from pathlib import Path

import pytest

from hotplate.cloud.client import Cloud
from hotplate.sandbox import open_sandbox
from tests.support.command import write
from tests.support.world import no_wait


class SandboxAtHome:
    """The sandbox that the commands of this test use."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def ids(self, kind):
        return {each.id for each in self.sandbox.objects() if each.kind == kind}

    def ask(self, method, *arguments, **options):
        return asyncio.run(getattr(Cloud(self.sandbox, no_wait), method)(*arguments, **options))

    def make_volume(self, **fields):
        body = {"volume": {"size": 1, **fields}}
        return self.ask("post", "block-storage", "/volumes", body)["volume"]["id"]

    def server(self, id):
        return self.ask("get", "compute", f"/servers/{id}")["server"]

    def act(self, server_id, action, fields=None):
        self.ask("post", "compute", f"/servers/{server_id}/action", {action: fields})


@pytest.fixture
def cloud():
    with closing(open_sandbox(Path(os.environ["HOTPLATE_HOME"]))) as sandbox:
        yield SandboxAtHome(sandbox)


@pytest.fixture
def template(tmp_path):
    return lambda text, name="main.yaml": write(tmp_path, name, text)
