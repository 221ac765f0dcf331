"""Makes the lab look like an older or a flakier cloud. It listens and forwards on 127.0.0.1 only.

    eval "$(tools/lab/lab env)"
    .venv/bin/python tools/proxy.py FOLDER [queens|yoga|flaky]

It writes FOLDER/clouds.yaml, in which `proxied` is the lab's `demo` through the proxy, and prints
each call. Keystone is not proxied. FOLDER/quirks.json may list further quirks, and is read anew for
every call. A quirk has the fields of `Quirk`.
"""

import argparse
import asyncio
import http.client
import json
import os
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import yaml

from hotplate.cloud.features import parsed
from hotplate.cloud.openstack import open_cloud
from hotplate.cloud.transport import NoSuchService

SERVICES = "compute block-storage network image load-balancer dns object-store key-manager"
_HOP_BY_HOP = {"connection", "content-length", "transfer-encoding", "host", "accept-encoding"}
_JSON = {"Content-Type": "application/json"}


class Quirk(NamedTuple):
    # Which calls it affects. Each is a regular expression that is searched for.
    service: str = ""
    method: str = ""
    path: str = ""  # with the query
    body: str = ""
    every: int = 1  # only the last call of each run of so many
    times: int | None = None  # and only so many of those
    seconds: float = 0  # each of those begins an outage of this length

    # What it does.
    max: str = ""  # the service's newest version: a later microversion gets 406
    hide: tuple[str, ...] = ()  # extensions that the service does not list
    page: int = 0  # lists come in pages of this size, with links to an internal host
    patch: str = ""  # JSON, with fields to set on every object that has an id and a status
    drop: bool = False  # the call reaches the service, and its reply is lost
    status: int = 0  # the proxy answers with this and the `text`
    text: str = ""
    late: float = 0  # the call still reaches the service, so many seconds afterwards


def _unknown_to(service, status, fault, **which):
    return Quirk(service, **which, status=status, text=json.dumps(fault))


_NO_FIELD = {"NeutronError": {"message": "Unrecognized attribute(s)"}}
_NO_PATH = {"NeutronError": {"message": "The resource could not be found."}}
# Lists that come with a link to their next page, or that take a marker or an offset.
_LISTS = (
    r"/(servers|flavors|volumes|snapshots|backups|types|networks|subnets|ports|routers|floatingips"
    r"|security-groups|security-group-rules|trunks|images|loadbalancers|listeners|pools|members"
    r"|healthmonitors|l7policies|rules|zones|recordsets|secrets|containers|orders|os-server-groups"
    r"|AUTH_\w+/[^/?]+)(/detail)?(\?|$)"
)
_CREATES = r"/(servers|volumes|networks|subnets|ports|routers|floatingips|loadbalancers)$"

CLOUDS = {
    "queens": [
        Quirk("compute", max="2.60"),
        Quirk("block-storage", max="3.50"),
        Quirk("load-balancer", max="2.0"),
        Quirk(
            "network",
            hide=(
                "extraroute-atomic",
                "floating-ip-port-forwarding",
                "qos-bw-minimum-ingress",
                "qos-pps-minimum",
                "stateful-security-group",
                "uplink-status-propagation",
            ),
        ),
        _unknown_to("network", 404, _NO_PATH, path="_extraroutes|/port_forwardings"),
        _unknown_to("network", 400, _NO_FIELD, body='"(stateful|propagate_uplink_status)"'),
        _unknown_to(
            "load-balancer",
            400,
            {"faultstring": "Unknown attribute"},
            body='"(allowed_cidrs|tags|tls_enabled|availability_zone)"',
        ),
    ],
    "yoga": [
        Quirk("compute", max="2.90"),
        Quirk("block-storage", max="3.68"),
        Quirk("load-balancer", max="2.25"),
    ],
    "flaky": [
        Quirk(every=50, seconds=2, status=503, text="No server is available"),
        Quirk(method="POST", path=_CREATES, every=2, status=504, late=20),
        Quirk(method="POST|PUT|PATCH|DELETE", every=3, drop=True),
        Quirk(method="GET", every=25, drop=True),
        Quirk(method="GET", path=_LISTS, page=2),
    ],
}


class Call(NamedTuple):
    service: str
    method: str
    path: str
    headers: dict
    body: bytes


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes


class Proxy:
    """A server for each service, while its `with` block lasts. `quirks` is asked for every call."""

    def __init__(self, cloud, quirks, log=lambda line: None):
        self._quirks, self._log = quirks, log
        self._upstream, self._servers = {}, []
        self._lock = threading.Lock()
        self._counts, self._outage_ends, self._late = defaultdict(int), {}, {}
        self.endpoints = {}  # what a client is to use, for each service
        self.created = []  # the service, path below its root and JSON reply of each accepted POST
        self.strikes = defaultdict(int)  # how often each quirk has acted
        for service in SERVICES.split():
            with suppress(NoSuchService):
                self._upstream[service] = urlsplit(asyncio.run(cloud.endpoint(service)))
        if any(url.hostname != "127.0.0.1" for url in self._upstream.values()):
            raise SystemExit("The proxy forwards only to the lab, on 127.0.0.1.")

    def __enter__(self):
        for service, url in self._upstream.items():
            server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
            server.proxy, server.service = self, service
            self._servers.append(server)
            self.endpoints[service] = f"http://127.0.0.1:{server.server_port}{url.path}"
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        for timer in list(self._late):
            timer.cancel()
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def answer(self, call):
        """The reply to a call, or None if it is lost."""
        quirks = [each for each in self._quirks() if self._strikes(each, call)]
        reply = self._own_reply(call, quirks)
        if reply is None:
            reply = _edited(self._forward(_paged(call, quirks)), quirks)
            if any(each.page for each in quirks):
                host = self._upstream[call.service].netloc.encode()
                reply = reply._replace(body=_with_internal_links(reply.body, host))
            if any(each.drop for each in quirks):
                reply = None
        status = reply.status if reply else "lost"
        self._log(f"{call.service} {call.method} {call.path} {_microversion(call)} {status}")
        return reply

    def land_late_calls(self):
        """Forward the late calls now. Gives how many of them the services have accepted."""
        replies = [self._land(timer) for timer in list(self._late)]
        return sum(reply is not None and reply.status < 400 for reply in replies)

    def _strikes(self, quirk, call):
        texts = call.service, call.method, call.path, call.body.decode(errors="replace")
        if not all(map(re.search, quirk[: len(texts)], texts)):
            return False
        with self._lock:
            if time.monotonic() < self._outage_ends.get(quirk, 0):
                return True
            self._counts[quirk] += 1
            if self._counts[quirk] % quirk.every or self.strikes[quirk] == quirk.times:
                return False
            self.strikes[quirk] += 1
            self._outage_ends[quirk] = time.monotonic() + quirk.seconds
            return True

    def _own_reply(self, call, quirks):
        asked = _microversion(call)
        for quirk in quirks:
            if quirk.max and asked and parsed(asked) > parsed(quirk.max):
                said = f"Version {asked} is not supported by the API. Maximum is {quirk.max}."
                fault = {"computeFault": {"code": 406, "message": said}}
                return Reply(406, _JSON, json.dumps(fault).encode())
            if quirk.status:
                if quirk.late:
                    timer = threading.Timer(quirk.late, lambda: self._land(timer))  # noqa: B023
                    self._late[timer] = call
                    timer.start()
                headers = _JSON if quirk.text.startswith("{") else {}
                return Reply(quirk.status, headers, quirk.text.encode())
        return None

    def _land(self, timer):
        timer.cancel()
        call = self._late.pop(timer, None)
        return call and self._forward(call)

    def _forward(self, call):
        url = self._upstream[call.service]
        connection = http.client.HTTPConnection(url.hostname, url.port, timeout=120)
        try:
            connection.request(call.method, call.path, call.body or None, call.headers)
            received = connection.getresponse()
            reply = Reply(received.status, dict(received.getheaders()), received.read())
        finally:
            connection.close()
        if call.method == "POST" and reply.status < 400 and reply.body.startswith(b"{"):
            path = call.path.removeprefix(url.path)
            self.created.append((call.service, path, json.loads(reply.body)))
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("content-length") or 0))
        call = Call(self.server.service, self.command, self.path, _end_to_end(self.headers), body)
        reply = self.server.proxy.answer(call)
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in _end_to_end(reply.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _handle


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _HOP_BY_HOP}


def _microversion(call):
    return call.headers.get("OpenStack-API-Version", "").rpartition(" ")[2]


def _paged(call, quirks):
    size = max((each.page for each in quirks), default=0)
    if not size or "limit=" in call.path:
        return call
    return call._replace(path=f"{call.path}{'&' if '?' in call.path else '?'}limit={size}")


def _with_internal_links(body, host):
    """Only the links to further pages, since Barbican's ids are URLs too."""
    return re.sub(re.escape(host) + rb'(?=[^"]*(marker|offset)=)', b"internal.invalid", body)


def _edited(reply, quirks):
    editing = [each for each in quirks if each.max or each.hide or each.patch]
    if not editing or not reply.body.startswith(b"{"):
        return reply
    body = json.loads(reply.body)
    for quirk in editing:
        if quirk.max and "versions" in body:
            body["versions"] = list(_up_to(body["versions"], quirk.max))
        if quirk.hide and "extensions" in body:
            listed = body["extensions"]
            body["extensions"] = [each for each in listed if each["alias"] not in quirk.hide]
        if quirk.patch:
            body = _patched(body, json.loads(quirk.patch))
    return reply._replace(body=json.dumps(body).encode())


def _up_to(versions, newest):
    """Nova and Cinder name their newest microversion, and Octavia lists each of its versions."""
    for each in versions:
        if each.get("version"):
            yield each | {"version": newest}
        elif parsed(each["id"]) <= parsed(newest):
            yield each


def _patched(value, fields):
    if isinstance(value, list):
        return [_patched(each, fields) for each in value]
    if not isinstance(value, dict):
        return value
    if "id" in value and value.keys() & {"status", "provisioning_status"}:
        return value | fields
    return {key: _patched(each, fields) for key, each in value.items()}


def _quirks_in(file):
    listed = json.loads(file.read_text() or "[]") if file.exists() else []
    return [Quirk(**each | {"hide": tuple(each.get("hide", ()))}) for each in listed]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("cloud", nargs="?", choices=CLOUDS)
    given = parser.parse_args()
    if not (clouds_file := os.environ.get("OS_CLIENT_CONFIG_FILE")):
        parser.error("the lab's variables are not set")
    clouds = yaml.safe_load(Path(clouds_file).read_text())["clouds"]

    def quirks():
        return [*_quirks_in(given.folder / "quirks.json"), *CLOUDS.get(given.cloud, ())]

    with Proxy(open_cloud("demo"), quirks, lambda line: print(line, flush=True)) as proxy:
        clouds["proxied"] = clouds["demo"] | {
            f"{service.replace('-', '_')}_endpoint_override": url
            for service, url in proxy.endpoints.items()
        }
        given.folder.mkdir(parents=True, exist_ok=True)
        (given.folder / "clouds.yaml").write_text(yaml.safe_dump({"clouds": clouds}))
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
