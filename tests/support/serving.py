"""A real server on a port of its own, in this process, and a client for it."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
import yaml

from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.server.config import Config
from hotplate.server.running import http_server, listen, open_service
from hotplate.store.tables import trusts
from tests.support.command import until

STACK_DOMAIN = {
    "stack_domain": "heat",
    "stack_domain_admin": "heat_domain_admin",
    "stack_domain_admin_password": "secret",
}


@contextmanager
def serving(home, cloud=None, *, database_url=None, authority=None, **settings):
    """Gives the `Service`, on the sandbox unless `cloud` names an account of clouds.yaml.

    `authority` is given the service's own, and returns one to use in its place.
    """
    key_file = None
    if database_url:
        key_file = home / "key"
        key_file.write_bytes(b"k" * 32)
    listener, config = listen(Config(**{"port": 0, **settings}), loopback_only=True)
    with listener, Workspace(home, database_url, key_file) as workspace:
        service = open_service(workspace, CloudChoice(cloud is None, cloud), config)
        if authority is not None:
            service = replace(service, authority=authority(service.authority))
        server = http_server(service)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            until(lambda: server.started)
            yield service
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving_the_lab(lab, home):
    """Gives a `Service` with Heat's own account on the lab. The catalog is left alone."""
    demo = yaml.safe_load(Path(lab["OS_CLIENT_CONFIG_FILE"]).read_text())["clouds"]["demo"]
    account = {**demo["auth"], "username": "heat", "project_name": "service"}
    own = {"service": {**demo, "auth": account}}
    (home / "clouds.yaml").write_text(json.dumps({"clouds": own}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OS_CLIENT_CONFIG_FILE", str(home / "clouds.yaml"))
        with serving(home, "service", **STACK_DOMAIN) as running:
            patch.undo()
            yield running
            give_back_trusts(running)


def give_back_trusts(service):
    with service.store.database.writing() as connection:
        connection.execute(trusts.update(), {"confirmed_at": 0})
    service.authority.prune()


def as_user(service, session):
    return Api(service.config.url, session.get_project_id(), session.get_token())


class Api:
    """Paths are below /v1/{project}, unless they are whole URLs."""

    def __init__(self, url, project="demo", token="any"):
        self.url, self.project = f"{url}/v1/{project}", project
        self.http = httpx.Client(
            headers={"X-Auth-Token": token} if token else {},
            timeout=120,
            trust_env=False,
            verify=False,  # it speaks plain HTTP, and loading the certificates takes time
        )

    def call(self, method, path, body=None, *, expect=None, **params):
        url = path if "://" in path else self.url + path
        sent = {"content": body} if isinstance(body, bytes) else {"json": body}
        reply = self.http.request(method, url, params=params or None, **sent)
        assert expect in (None, reply.status_code), reply.text
        return reply

    def get(self, path, **params):
        return self.call("GET", path, expect=200, **params).json()

    def refusal(self, method, path, body=None, *, expect=400, **params):
        return self.call(method, path, body, expect=expect, **params).json()["error"]

    def create(self, template, name="demo", *, reach="CREATE_COMPLETE", **body):
        """Gives the stack's URL."""
        body = {"stack_name": name, "template": template, **body}
        url = self.call("POST", "/stacks", body, expect=201).headers["location"]
        self.wait(url, reach)
        return url

    def update(self, url, method="PUT", *, reach="UPDATE_COMPLETE", **body):
        self.call(method, url, body, expect=202)
        return self.wait(url, reach)

    def act(self, url, action, reach):
        self.call("POST", f"{url}/actions", {action: None}, expect=200)
        return self.wait(url, reach)

    def delete(self, url):
        self.call("DELETE", url, expect=204)
        return self.wait(url, "DELETE_COMPLETE")

    def wait(self, url, status):
        """Fails as soon as the stack comes to rest in another status."""

        def arrived():
            stack = self.get(url)["stack"]
            moving = stack["stack_status"].endswith("IN_PROGRESS")
            assert moving or stack["stack_status"] == status, stack["stack_status_reason"]
            return stack["stack_status"] == status and stack

        return until(arrived, 180) if status else None

    def outputs(self, url):
        shown = self.get(url)["stack"]["outputs"]
        return {each["output_key"]: each["output_value"] for each in shown}

    def resources(self, url, **params):
        listed = self.get(f"{url}/resources", **params)["resources"]
        return {each["resource_name"]: each for each in listed}

    def nested(self, url, name):
        return links(self.resources(url)[name])["nested"]


def links(shown):
    return {each["rel"]: each["href"] for each in shown["links"]}
