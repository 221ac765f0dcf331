import asyncio
import socket
import threading

import pytest
import yaml
from keystoneauth1.session import Session
from keystoneauth1.token_endpoint import Token

from hotplate.cloud.client import Cloud
from hotplate.cloud.openstack import OpenStackTransport, open_cloud
from hotplate.cloud.transport import AccessError, LostReply, NoSuchService, Request, Unreachable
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
