"""The lab's Heat, and a stand-in for the few calls that a takeover makes."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import NotFound, Response
from hotplate.importing import heat_api
from tests.support.clouds import lab_cloud
from tests.support.command import until


class LabHeat:
    """Called at its own address, since the catalog may name another engine."""

    def __init__(self, lab):
        cloud = lab_cloud(lab)
        url = heat_api.completed(lab["LAB_HEAT_URL"], cloud.identity.project_id)
        self.transport = cloud.redirected(heat_api.SERVICE, url)

    def call(self, method, path, body=None, service=heat_api.SERVICE):
        return asyncio.run(Cloud(self.transport).request(service, method, path, body)).body

    def delete(self, path):
        with suppress(NotFound):
            self.call("DELETE", path)
            until(lambda: time.sleep(1) or self.status(path) == "DELETE_COMPLETE", 600)

    def start(self, name, template: Path, parameters):
        """Gives the stack's path. Files are named by URL, as Heat's client sends them."""
        text, files = template.read_text(), {}
        for each in template.parent.iterdir():
            if each.name in text:
                files[each.as_uri()] = each.read_text()
                text = text.replace(each.name, f"'{each.as_uri()}'")
        body = {"stack_name": name, "template": text, "files": files, "parameters": parameters}
        return f"/stacks/{name}/{self.call('POST', '/stacks', body)['stack']['id']}"

    def status(self, path):
        return self.call("GET", f"{path}?resolve_outputs=false")["stack"]["stack_status"]

    def outputs(self, path):
        """Once it is created."""
        until(lambda: time.sleep(1) or "PROGRESS" not in self.status(path), 600)
        stack = self.call("GET", path)["stack"]
        assert stack["stack_status"] == "CREATE_COMPLETE", stack["stack_status_reason"]
        return {each["output_key"]: each["output_value"] for each in stack["outputs"]}

    def ids(self, path, prefix=""):
        found = {}
        for each in self.call("GET", f"{path}/resources")["resources"]:
            address = prefix + each["resource_name"]
            found[address] = each["physical_resource_id"] or None
            for link in each["links"]:
                if link["rel"] == "nested":
                    found |= self.ids(link["href"][link["href"].index("/stacks") :], f"{address}/")
        return found


class SandboxWithHeat:
    """A sandbox whose Heat has one stack. An abandon ends after one look at its status."""

    def __init__(self, sandbox, export):
        self._sandbox, self.export = sandbox, export
        self.state = self.nested_state = "CREATE_COMPLETE"
        self.refusals, self.last_change = {}, None
        self.nested_failures = []  # the status of the reply to each abandon that is to fail
        self.looks_until_unlisted = 0  # at a stack that shows as deleted

    def _showing(self, status):
        shown = {"stack_status": status, "stack_status_reason": "", "deletion_time": None}
        if status == "DELETE_COMPLETE":
            if self.looks_until_unlisted:
                self.looks_until_unlisted -= 1
            else:
                shown["deletion_time"] = "2026-01-01T00:00:00Z"
        return shown

    def __getattr__(self, name):
        return getattr(self._sandbox, name)

    async def endpoint(self, service):
        return "http://heat.invalid/v1/sandbox"

    async def send(self, request):
        if request.service != heat_api.SERVICE:
            return await self._sandbox.send(request)
        verb = request.path.rpartition("/")[2]
        if verb in self.refusals:
            status, message = self.refusals[verb]
            return Response(status, {"error": {"message": message}})
        shown = {"id": self.export["id"], "stack_name": self.export["name"]}
        if verb == "stacks":
            return Response(200, {"stacks": [] if self.state == "DELETE_COMPLETE" else [shown]})
        if verb != "resources" and self.export["id"] not in request.path:  # a nested stack
            if verb == "abandon" and self.nested_failures:
                self.nested_state = "DELETE_FAILED"
                return Response(self.nested_failures.pop(0), {})
            self.nested_state = "DELETE_COMPLETE" if verb == "abandon" else self.nested_state
            return Response(200, {"stack": self._showing(self.nested_state)})
        if verb == "abandon":
            self.state = "DELETE_IN_PROGRESS"
            return Response(200, self.last_change or self.export)
        if verb == "resources":
            return Response(200, {"resources": []})
        if verb == "export":
            return Response(200, self.export)
        shown |= self._showing(self.state)
        self.state = self.state.replace("DELETE_IN_PROGRESS", "DELETE_COMPLETE")
        return Response(200, {"stack": shown})
