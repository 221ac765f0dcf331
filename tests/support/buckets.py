"""A test's own bucket on the real S3 server, and a proxy that slows or spoils the way to it."""

import http.client
import threading
import time
import uuid
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

import botocore.session
from botocore.config import Config

KEY = b"k" * 32  # as `World` has it


class OwnBucket:
    """A new bucket, as its owner sees it behind hotplate's back. `server` is a URL with keys."""

    def __init__(self, server):
        parts = urlsplit(server)
        self.name, self.endpoint = f"test-{uuid.uuid4().hex}", f"http://127.0.0.1:{parts.port}"
        self.url = f"s3://{self.name}/state"
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": parts.username,
            "AWS_SECRET_ACCESS_KEY": parts.password,
        }
        self.s3 = self.client("s3")
        self.s3.create_bucket(Bucket=self.name)

    def client(self, service):
        return botocore.session.Session().create_client(
            service,
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.variables["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.variables["AWS_SECRET_ACCESS_KEY"],
            config=Config(request_checksum_calculation="when_required"),
        )

    def names(self):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]

    def get(self, name):
        return self.s3.get_object(Bucket=self.name, Key=name)["Body"].read()

    def put(self, name, data):
        self.s3.put_object(Bucket=self.name, Key=name, Body=data)

    def delete(self, *names):
        for name in names:
            self.s3.delete_object(Bucket=self.name, Key=name)

    def close(self):
        self.delete(*self.names())
        self.s3.delete_bucket(Bucket=self.name)
        self.s3.close()


class Call(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def is_commit(self):
        return self.method == "PUT" and self.path.rpartition("/log/")[2].isdigit()


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes


def refusal(status, code, message=""):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Reply(status, {}, body.encode())


class Proxy(ThreadingHTTPServer):
    """Set `answer` to a function that gives a call's `Reply`, or None to hang up."""

    request_queue_size = 128

    def __init__(self, endpoint, latency):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.latency, self.answer, self.calls = latency, self.forward, []
        self.behind = endpoint

    def forward(self, call):
        with closing(http.client.HTTPConnection(urlsplit(self.behind).netloc)) as server:
            server.request(call.method, call.path, call.body, call.headers)
            reply = server.getresponse()
            return Reply(reply.status, dict(reply.getheaders()), reply.read())

    def handle_error(self, *_):
        """A client that has given up is no fault."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.calls.append(call := Call(self.command, self.path, dict(self.headers), body))
        time.sleep(proxy.latency / 2)
        if (reply := proxy.answer(call)) is None:
            self.close_connection = True
            return
        time.sleep(proxy.latency / 2)
        self.send_response_only(reply.status)
        for name, value in reply.headers.items():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_PUT = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextmanager
def proxied(endpoint, latency=0.0):
    with Proxy(endpoint, latency) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
