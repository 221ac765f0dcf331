"""One client of the orchestration API, which drives every engine alike."""

import http.client
import json
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

from hotplate.project.sources import load_bundle

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
STEPS = ("create", "update", "read", "delete")


class Client:
    def __init__(self, url, project, token):
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self._headers = {"X-Auth-Token": token, "Content-Type": "application/json"}
        self.stacks = f"/v1/{project}/stacks"

    def call(self, method, path, body=None):
        self._connection.request(method, path, body and json.dumps(body), self._headers)
        reply = self._connection.getresponse()
        text = reply.read()
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {text[:500]!r}")
        return json.loads(text) if text.startswith(b"{") else None

    def wait(self, stack, status):
        """Polls at a twentieth of the time waited, which costs any engine the same share."""
        started = time.perf_counter()
        while True:
            time.sleep(min(max((time.perf_counter() - started) / 20, 0.005), 1))
            shown = self.call("GET", f"{stack}?resolve_outputs=false")["stack"]
            if shown["stack_status"] == status:
                return
            if shown["stack_status"].endswith("FAILED"):
                raise RuntimeError(shown["stack_status_reason"])

    def lifecycle(self, workload):
        """The wall seconds of each of the four steps."""
        bundle = load_bundle(str(WORKLOADS / f"{workload}.yaml"))
        files, name = dict(bundle.files), f"bench-{workload}-{uuid.uuid4().hex[:6]}"
        body = {"template": files.pop(bundle.template), "files": files}
        self._connection.close()  # it may have been idle for too long
        marks = [time.perf_counter()]
        made = self.call("POST", self.stacks, {**body, "stack_name": name})
        stack = f"{self.stacks}/{name}/{made['stack']['id']}"
        self.wait(stack, "CREATE_COMPLETE")
        marks.append(time.perf_counter())
        self.call("PUT", stack, body)
        self.wait(stack, "UPDATE_COMPLETE")
        marks.append(time.perf_counter())
        outputs = self.call("GET", stack)["stack"]["outputs"]
        listed = self.call("GET", f"{stack}/resources?nested_depth=5")["resources"]
        marks.append(time.perf_counter())
        self.call("DELETE", stack)
        self.wait(stack, "DELETE_COMPLETE")
        marks.append(time.perf_counter())
        if not (listed and all(each["output_value"] for each in outputs)):
            raise RuntimeError(f"{workload} has no resources, or an empty output")
        return {step: marks[index + 1] - marks[index] for index, step in enumerate(STEPS)}
