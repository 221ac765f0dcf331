"""Calls the lab's APIs, and fills its catalog."""

import json
import urllib.error
import urllib.request

from settings import APIS, PASSWORD, URL
from steps import LabError


def request(method, url, body=None, headers=()):
    """Return (decoded body, headers) of a successful call."""
    kind = "octet-stream" if isinstance(body, bytes) else "json"
    if isinstance(body, dict):
        body = json.dumps(body).encode()
    call = urllib.request.Request(
        url,
        body,
        method=method,
        headers={
            "Content-Type": f"application/{kind}",
            "Accept": "application/json",
            **dict(headers),
        },
    )
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call, timeout=120)
    except urllib.error.HTTPError as error:
        if error.code != 300:  # version documents come as 300 Multiple Choices
            raise LabError(f"{method} {url}: {error.code} {error.read().decode()}") from None
        reply = error
    with reply:
        return json.loads(reply.read() or "{}"), reply.headers


class Client:
    """Calls one API as a user, in the project of the same name."""

    def __init__(self, api, user="admin", prefix=None):
        named = {"name": user, "domain": {"id": "default"}}
        body, headers = request(
            "POST",
            URL["keystone"] + "/v3/auth/tokens",
            {
                "auth": {
                    "identity": {
                        "methods": ["password"],
                        "password": {"user": {**named, "password": PASSWORD}},
                    },
                    "scope": {"project": named},
                }
            },
        )
        self.project = body["token"]["project"]["id"]
        self.headers = {"X-Auth-Token": headers["X-Subject-Token"]}
        self.url = URL[api] + (prefix or APIS[api][5] % {"project_id": self.project})

    def __call__(self, method, path, body=None):
        return request(method, f"{self.url}/{path}", body, self.headers)[0]

    def ensure(self, kind, name, **fields):
        """The id of the object with this name, created if need be."""
        for found in self("GET", f"{kind}s?name={name}")[f"{kind}s"]:
            if found["name"] == name:
                return found["id"]
        return self("POST", f"{kind}s", {kind: {"name": name, **fields}})[kind]["id"]


def add_user(keystone, name, scope, scope_id, *roles):
    domain = scope_id if scope == "domain" else "default"
    user = keystone.ensure("user", name, password=PASSWORD, domain_id=domain)
    for role in roles:
        keystone("PUT", f"{scope}s/{scope_id}/users/{user}/roles/{keystone.ensure('role', role)}")


def set_endpoints(keystone, api, url=None, region="RegionOne"):
    kind, path = APIS[api][4:]
    url = url or URL[api] + path
    service = keystone.ensure("service", api, type=kind)
    listed = keystone("GET", f"endpoints?service_id={service}&region_id={region}")["endpoints"]
    known = {endpoint["interface"]: endpoint["id"] for endpoint in listed}
    for interface in ("public", "internal", "admin"):
        if interface in known:
            keystone("PATCH", f"endpoints/{known[interface]}", {"endpoint": {"url": url}})
        else:
            keystone(
                "POST",
                "endpoints",
                {
                    "endpoint": {
                        "service_id": service,
                        "interface": interface,
                        "region_id": region,
                        "url": url,
                    }
                },
            )


def register(*apis):
    """Give each API its service user and its place in the catalog."""
    keystone = Client("keystone")
    project = keystone.ensure("project", "service")
    for api in apis:
        add_user(keystone, APIS[api][1], "project", project, "admin", "service")
        set_endpoints(keystone, api)
