"""Who gets in, and what a page is allowed to do."""

import re
import socket
import subprocess
import sys

import httpx
import pytest

from tests.support.command import hotplate


@pytest.mark.parametrize(
    "path", ["/", "/api/stacks", "/static/main.js", "/nothing", "/?token=wrong", "/?token=%C3%A9"]
)
def test_without_the_token_a_page_says_where_to_find_it(visitor, path):
    response = visitor.get(path)
    assert response.status_code == 401
    assert "<code>hotplate ui</code> printed" in response.text
    assert "set-cookie" not in response.headers


def test_the_cookie_opens_the_page_and_no_data(visitor):
    cookie = visitor.get("/", params={"token": visitor.tokens.issue()}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert '"session" content=""' in visitor.get("/").text
    assert visitor.get("/graph/vendor/preact/preact.mjs").status_code == 200
    assert visitor.get("/api/stacks").status_code == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("[::1]:8000", 200), ("a.test", 421), ("127.0.0.1.a.test", 421)],
)
def test_only_a_loopback_name_is_answered(visitor, host, status):
    response = visitor.get("/", params={"token": visitor.tokens.issue()}, headers={"Host": host})
    assert response.status_code == status


def test_the_policy_is_strict_and_nothing_is_cached(visitor):
    for path in ("/", "/api/stacks", "/static/logo.svg", "/nothing"):
        headers = visitor.get(path, headers=visitor.session).headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_it_only_reads(visitor, method):
    assert visitor.get("/api/stacks", method, headers=visitor.session).status_code == 405


def test_the_command_prints_a_url_that_works_once(url):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", url)
    assert httpx.get(url, trust_env=False).status_code == 200
    root, _, token = url.partition("?token=")
    for again in (url, root, f"{root}api/stacks"):
        reply = httpx.get(again, headers={"Authorization": f"Bearer {token}"}, trust_env=False)
        assert reply.status_code == 401


def test_a_port_in_use_is_a_plain_error():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"cannot listen on 127.0.0.1:{port}" in hotplate("ui", "--port", port, status=1).stderr
        )


def test_it_needs_nothing_of_the_heat_api():
    script = "import sys, hotplate.cli.ui; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not [name for name in loaded if name.startswith("hotplate.server")]
    assert not {"procrastinate", "prometheus_client"}.intersection(loaded)
