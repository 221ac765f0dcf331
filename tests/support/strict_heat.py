"""A proxy before the lab's Heat that refuses export and abandon, as most clouds do."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx

_REFUSAL = {
    "code": 400,
    "title": "Bad Request",
    "error": {"type": "NotSupported", "message": "Stack Abandon is not supported."},
}
_PASSED_ON = ("X-Auth-Token", "Accept", "Content-Type")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _relay(self):
        proxy, path = self.server, urlsplit(self.path).path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path.endswith(("/export", "/abandon")):
            return self._answer(400, json.dumps(_REFUSAL).encode())
        cut = None
        if self.command != "GET":
            proxy.writes.append((self.command, path))
            cut = proxy.cut(self.command, path)
        if cut != "before":
            headers = {name: self.headers[name] for name in _PASSED_ON if name in self.headers}
            reply = proxy.heat.request(self.command, self.path, content=body, headers=headers)
        return self._answer(502, b"{}") if cut else self._answer(reply.status_code, reply.content)

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _relay


class _Proxy(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def strict_heat(lab):
    """The proxy, with its `url` and the `writes` that it has seen.

    Its `cut` is asked about each write. "before" and "after" lose the request or the reply.
    """
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(lab["LAB_HEAT_URL"]))
    with (
        httpx.Client(base_url=origin, timeout=600, trust_env=False) as heat,
        _Proxy(("127.0.0.1", 0), _Handler) as proxy,
    ):
        proxy.heat, proxy.writes, proxy.cut = heat, [], lambda method, path: None
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        thread = threading.Thread(target=proxy.serve_forever)
        thread.start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            thread.join()
