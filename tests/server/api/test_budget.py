"""What one request may take from the server, and one project from the others."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hotplate.limits import MIB
from tests.support.serving import Api, serving

HEAD = "heat_template_version: 2021-04-16\n"


def outputs(value, count=1):
    return HEAD + "outputs:\n" + "".join(f"  o{n}: {{value: {value}}}\n" for n in range(count))


def yaql(expression):
    return json.dumps({"yaql": {"expression": expression}})


def resources(*definitions):
    return HEAD + f"resources: {json.dumps({f'r{n}': it for n, it in enumerate(definitions)})}"


MEGABYTE = f"{{str_replace: {{template: {'x' * 1000}, params: {{x: {'y' * 1000}}}}}}}"
MEMBER = {"type": "OS::Heat::Value", "properties": {"value": "x" * 100_000 + "%index%"}}
GROUP = {"type": "OS::Heat::ResourceGroup", "properties": {"count": 500, "resource_def": MEMBER}}
COSTLY = {
    "a body of many nodes": {"template": HEAD, "parameters": {"x": [{}] * 200_000}},
    "a deep body": {"template": json.loads('{"a":' * 150 + str([1] * 20_000) + "}" * 150)},
    "a template of many nodes": {"template": outputs([1] * 30_000)},
    "many templates": {
        "template": resources(*({"type": f"{n}.yaml"} for n in range(10))),
        "files": {f"{n}.yaml": outputs([1] * 3000) for n in range(10)},
    },
    "JSON in a parameter": {
        "template": HEAD + "parameters: {x: {type: json}}",
        "parameters": {"x": str([{}] * 200_000)},
    },
    "many large values": {"template": outputs(MEGABYTE, 20)},
    "large values within yaql": {
        "template": outputs(yaql("range(20).select('x' * (1000000 + $)).toList().len()"))
    },
    "large members": {"template": resources(GROUP)},
    "many findings": {"template": HEAD + "".join(f"k{n}: 1\n" for n in range(3000))},
}


@pytest.fixture(scope="module")
def frugal(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("frugal")) as service:
        limits = service.engine.limits
        service.engine.limits = limits._replace(request_bytes=10 * MIB)
        yield Api(service.config.url)


@pytest.mark.parametrize("name", COSTLY)
def test_a_request_that_needs_too_much_memory_is_refused(frugal, name):
    for _ in range(2):  # what the first has left in a cache makes no difference
        error = frugal.refusal("POST", "/stacks", {"stack_name": "s", **COSTLY[name]}, expect=413)
        assert error["type"] == "RequestLimitExceeded"
        assert "request_bytes" in error["message"]
    assert frugal.get("/stacks")["stacks"] == []
    frugal.call("POST", "/validate", {"template": outputs(MEGABYTE)}, expect=200)


def test_a_request_that_needs_too_much_cpu_time_is_refused(tmp_path):
    endless = yaql("range(9000).select(range(9000).select(range(9000).sum()).sum()).sum()")
    with serving(tmp_path) as service:
        service.engine.limits = service.engine.limits._replace(request_seconds=1)
        body = {"template": outputs(endless)}
        error = Api(service.config.url).refusal("POST", "/validate", body, expect=413)
    assert "request_seconds" in error["message"]


def test_a_heavy_request_holds_up_no_other_project_and_no_light_request(tmp_path):
    asked, released = threading.Event(), threading.Event()

    class Stalling(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            released.wait()
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + HEAD.encode())

    ballast = {"files": {"ballast": "x" * 7 * MIB}}
    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as context, ThreadPoolExecutor() as pool:
        host = f"127.0.0.1:{context.server_port}"
        context.timeout = 60
        pool.submit(context.handle_request)
        with serving(tmp_path, template_hosts=(host,)) as service:
            busy, other = Api(service.config.url, "busy"), Api(service.config.url, "other")
            body = {"template_url": f"http://{host}/main.yaml", **ballast}
            stalled = pool.submit(busy.call, "POST", "/validate", body)
            try:
                assert asked.wait(60)
                other.call("POST", "/validate", {"template": HEAD, **ballast}, expect=200)
                busy.call("POST", "/validate", {"template": HEAD}, expect=200)
            finally:
                released.set()
            assert stalled.result().status_code == 200
