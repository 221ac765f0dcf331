import asyncio
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from keystoneauth1.session import Session
from keystoneauth1.token_endpoint import Token

from hotplate.cloud.client import Cloud
from hotplate.cloud.features import Feature
from hotplate.cloud.openstack import OpenStackTransport, open_cloud
from hotplate.cloud.transport import (
    AccessError,
    LostReply,
    Misrouted,
    NoSuchService,
    Request,
    Unreachable,
)
from tests.support.clouds import lab_cloud


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def clouds_yaml(tmp_path, monkeypatch):
    file = tmp_path / "clouds.yaml"
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(file))
    return file


def account(url, password):
    domains = {"user_domain_name": "Default", "project_domain_name": "Default"}
    return {
        "auth_url": url,
        "username": "demo",
        "project_name": "demo",
        "password": password,
    } | domains


def post_to(url):
    transport = OpenStackTransport(Session(Token(url, "token")))
    return asyncio.run(transport.send(Request("network", "POST", "/ports", json={})))


def test_an_unknown_cloud_is_named():
    with pytest.raises(AccessError, match="Cannot use cloud 'nowhere'"):
        open_cloud("nowhere")


def test_a_broken_file_is_reported_without_its_passwords(clouds_yaml):
    clouds_yaml.write_text("clouds:\n  mine:\n    auth: {password: hunter2: [\n")
    with pytest.raises(AccessError) as caught:
        open_cloud("mine")
    assert "hunter2" not in caught.value.message


def test_an_unreachable_keystone_is_named(clouds_yaml, closed_port):
    clouds_yaml.write_text(yaml.dump({"clouds": {"mine": {"auth": account(closed_port, "x")}}}))
    with pytest.raises(Unreachable, match=f"Cannot reach Keystone at {closed_port}"):
        open_cloud("mine")


def test_a_refused_connection_had_no_effect(closed_port):
    with pytest.raises(Unreachable):
        post_to(closed_port)


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 201 Created\r\nContent-Length: 99\r\n\r\n{"])
def test_a_dropped_connection_may_have_had_one(reply):
    def hang_up():
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hang_up, daemon=True).start()
        with pytest.raises(LostReply):
            post_to(f"http://127.0.0.1:{server.getsockname()[1]}")


@contextmanager
def answering(status, headers, body):
    """The URL of a server that gives this reply to one request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response_only(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"


JSON, HTML = {"Content-Type": "application/json"}, {"Content-Type": "text/html"}


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Type": "text/plain"}, "404 page not found"),
        (HTML, "<html><body><h1>Not Found</h1></body></html>"),
        (JSON, '{"message": "no Route matched with those values"}'),
        (JSON, '{"code": 404, "message": "Not Found"}'),
        ({}, ""),
    ],
)
def test_a_gateways_404_is_not_the_services(headers, body):
    with answering(404, headers, body) as url, pytest.raises(Misrouted, match="in front of it"):
        post_to(url)


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"X-Trans-Id": "tx1"}, ""),
        (HTML | {"X-OpenStack-Request-Id": "req-1"}, "<html>No image found</html>"),
        (JSON, '{"itemNotFound": {"code": 404, "message": "No such volume"}}'),
        (JSON, '{"NeutronError": {"type": "PortNotFound", "message": "No such port"}}'),
        (JSON, '{"error": {"code": 404, "title": "Not Found", "message": "No such user"}}'),
        (JSON, '{"code": 404, "type": "zone_not_found"}'),
    ],
)
def test_a_services_404_is_known_by_its_request_id_or_its_shape(headers, body):
    with answering(404, headers, body) as url:
        assert post_to(url).status == 404


def test_a_maintenance_page_is_no_success():
    with answering(200, HTML, "<html>Back soon</html>") as url, pytest.raises(LostReply):
        post_to(url)


@pytest.mark.parametrize(
    ("service", "given", "used"),
    [
        ("compute", "/v2", "/v2.1"),
        ("compute", "/compute/v2/abc/", "/compute/v2.1/abc"),
        ("compute", "/v2.1/abc", "/v2.1/abc"),
        ("compute", "/compute", "/compute/v2.1"),
        ("block-storage", "/v2/abc", "/v3/abc"),
        ("dns", "/v2", "/v2"),
        ("object-store", "/swift/v1", "/swift/v1"),
    ],
)
def test_a_legacy_endpoint_leads_to_the_current_api(service, given, used, closed_port):
    transport = OpenStackTransport(Session(Token(closed_port + given, "token")))
    assert asyncio.run(transport.endpoint(service)) == closed_port + used


def test_the_labs_services_describe_themselves(lab_extras):
    async def ask():
        cloud = Cloud(lab_cloud(lab_extras))
        assert "tempurl" in await cloud.swift_info()
        for service, old in (
            ("compute", "2.60"),
            ("block-storage", "3.50"),
            ("load-balancer", "2.0"),
        ):
            assert await cloud.lack_of(Feature("it", service, version=old)) is None
            assert await cloud.lack_of(Feature("it", service, version=f"{old[0]}.999"))
        for service, usual in (("network", "router"), ("image", "web-download")):
            assert await cloud.lack_of(Feature("it", service, extension=usual)) is None
            assert await cloud.lack_of(Feature("it", service, extension="unheard-of"))

    asyncio.run(ask())


def test_a_wrong_password_is_refused_at_once(lab, clouds_yaml):
    auth = account(lab["LAB_AUTH_URL"], "not-the-password")
    clouds_yaml.write_text(yaml.dump({"clouds": {"mine": {"auth": auth}}}))
    with pytest.raises(AccessError, match="refused the credentials"):
        open_cloud("mine")


def test_an_openrc_reaches_the_same_project(lab, monkeypatch):
    for name, value in account(lab["LAB_AUTH_URL"].removesuffix("/v3"), "secret").items():
        monkeypatch.setenv(f"OS_{name.upper()}", value)
    monkeypatch.setenv("OS_REGION_NAME", "RegionOne")
    assert open_cloud(None).identity[2:] == lab_cloud(lab).identity[2:]


@pytest.mark.parametrize(("service", "key"), [("compute", "flavors"), ("image", "images")])
def test_real_lists_are_read_to_their_last_page(lab, service, key):
    listed = asyncio.run(Cloud(lab_cloud(lab)).list(service, f"/{key}", key, params={"limit": 1}))
    assert len({item["id"] for item in listed}) == len(listed) > 1


def test_a_missing_service_is_named(lab):
    with pytest.raises(NoSuchService):
        asyncio.run(lab_cloud(lab).endpoint("shared-file-system"))
