"""`make_url`."""

from __future__ import annotations

from hotplate.budget import counted
from hotplate.language.context import Context
from hotplate.language.functions.base import Call, Fault, expect
from hotplate.language.spelling import choices
from hotplate.language.types import STRING
from hotplate.language.values import Unknown, Value, has_unknown, show, size_of

_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


class MakeUrl(Call):
    form = "{scheme: https, host: HOST, port: PORT, path: PATH, query: {KEY: VALUE}}"

    def prepare(self) -> None:
        for part, written in self.written_map().items():
            if part not in _PARTS:
                at = self.args.key_span_at([part])
                raise Fault(f"has no part {part!r}", at, help=choices(part, _PARTS))
            if not isinstance(written, Call):
                self._check(part, written.node.value)

    def _check(self, part: str, value: Value) -> None:
        at = self.args.part(part)
        if part != "port":
            expect(value, ("map",) if part == "query" else ("string",), f"as its {part}", at)
            return
        expect(value, ("number", "string", "boolean"), "as its port", at)
        try:
            sound = isinstance(value, Unknown) or 0 < int(value) <= 65535
        except (ValueError, OverflowError):
            sound = False
        if not sound:
            raise Fault("needs a port from 1 to 65535", at, show(value))

    def compute(self, context: Context) -> Value:
        parts = self.args.evaluate(context)
        for part, value in parts.items():
            self._check(part, value)
        scheme = parts.get("scheme", "")
        if isinstance(scheme, str) and ":" in scheme:
            raise Fault("needs a scheme without a colon", self.argument("scheme"), show(scheme))
        self.hold_size(size_of(parts), context)
        if has_unknown(parts):
            return Unknown(STRING)
        try:
            return counted(_url(parts))
        except UnicodeError:
            raise Fault("needs text that can be written as UTF-8") from None


def _url(parts: dict[str, Value]) -> str:
    from urllib.parse import quote, urlencode, urlunsplit

    user, password = (quote(parts.get(part, ""), safe="") for part in ("username", "password"))
    login = f"{user}:{password}@" if password else f"{user}@" if user else ""
    host = parts.get("host", "")
    host = quote(host[1:-1] if host[:1] + host[-1:] == "[]" else host, safe=":")
    if ":" in host:
        host = f"[{host}]"
    port = f":{parts['port']}" if "port" in parts else ""
    query = urlencode(parts.get("query", {})).replace("%2F", "/")
    path, fragment = quote(parts.get("path", "")), quote(parts.get("fragment", ""))
    return urlunsplit((str(parts.get("scheme", "")), login + host + port, path, query, fragment))
