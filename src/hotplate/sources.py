"""Gathers a stack's files, from disk and from URLs, into a bundle."""

from __future__ import annotations

import codecs
import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

from hotplate.errors import HotplateError, UsageError
from hotplate.language.bundle import TEMPLATE_SUFFIXES, Bundle, is_url, resolve_name
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError, over_limit
from hotplate.language.document import parse_document
from hotplate.language.nodes import MapNode, walk
from hotplate.language.registry import based
from hotplate.language.values import Value
from hotplate.limits import Limits

FETCH_SECONDS = 30
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class UnreadableError(UsageError):
    """A file cannot be read. If a template names it, it is left out and reported at that line."""


def load_bundle(
    template: str | None,
    environments: Sequence[str] = (),
    parameters: Mapping[str, Value] = MappingProxyType({}),
    parameter_files: Mapping[str, str] = MappingProxyType({}),
    allow_remote: bool = False,
    limits: Limits = Limits(),  # noqa: B008 (immutable)
    overrides: Mapping[Path, str] = MappingProxyType({}),
) -> Bundle:
    """Read a root template, its environments, and every file that they name.

    `overrides` are texts that stand in for files on disk, such as an editor's unsaved ones.
    """
    is_local = template and not is_url(template)
    origin = _absolute(template).parent if template and is_local else Path.cwd()
    loader = _Loader(origin, allow_remote, limits, overrides)
    root = loader.add_given(template, "template") if template else ""
    names = [loader.add_given(each, "environment") for each in environments]
    loader.follow([root] if root else [], names)
    given = dict(parameters)
    for key, path in parameter_files.items():
        given[key] = _content(loader.read(loader.name_of(path), f"parameter file {path}", True))
    return Bundle(root, loader.files, tuple(names), given, origin=str(origin))


def fetch_missing(bundle: Bundle, hosts: Collection[str], limits: Limits) -> Bundle:
    """Add what a caller's bundle names on one of these hosts. No disk is read."""
    loader = _CallersLoader(hosts, limits)
    loader.files.update(bundle.files)
    if (root := bundle.template) not in loader.files:
        loader.files[root] = _document(root, loader.read(root, f"template {root}", True))
    loader.follow([root], [name for name in bundle.environments if name in loader.files])
    return bundle._replace(files=loader.files)


def _absolute(path: str | Path) -> Path:
    """Symbolic links are kept: a reference starts from where its file was named."""
    return Path(os.path.normpath(Path(path).absolute()))


class _Loader:
    def __init__(
        self, origin: Path, allow_remote: bool, limits: Limits, overrides: Mapping[Path, str]
    ) -> None:
        self.origin = origin
        self.allow_remote = allow_remote
        self.limits = limits
        self.overrides = {_absolute(path): text for path, text in overrides.items()}
        self.files: dict[str, str] = {}
        self.total = 0

    def name_of(self, given: str) -> str:
        if given.startswith("file:///"):
            given = resolve_name(given, "")
        return given if is_url(given) else os.path.relpath(_absolute(given), self.origin)

    def add_given(self, given: str, role: str) -> str:
        name = self.name_of(given)
        self.files[name] = _document(name, self.read(name, f"{role} {given}", True))
        return name

    def follow(self, templates: list[str], environments: list[str]) -> None:
        pending = [(name, True) for name in templates]
        for name in environments:
            pending += ((each, True) for each in self._registry_files(name))
        seen = set()
        while pending:
            name, is_template = wanted = pending.pop()
            if wanted in seen:
                continue
            seen.add(wanted)
            if name not in self.files:
                try:
                    data = self.read(name, f"file {name}", False)
                except UnreadableError:
                    continue
                self.files[name] = _document(name, data) if is_template else _content(data)
            if is_template:
                pending += self._template_files(name)

    def _root(self, name: str) -> MapNode | None:
        try:
            root = parse_document(name, self.files[name], self.limits)
        except TemplateError:
            return None  # reported when the bundle is read as a program
        return root if isinstance(root, MapNode) else None

    def _template_files(self, name: str) -> Iterator[tuple[str, bool]]:
        """Like Heat's client, this takes `type` and `get_file` wherever they stand."""
        root = self._root(name)
        for node in walk(root) if root else ():
            if not isinstance(node, MapNode):
                continue
            data = node.value
            if isinstance(path := data.get("get_file"), str):
                yield resolve_name(path, name), False
            if isinstance(embedded := _embedded_template(data), str):
                yield resolve_name(embedded, name), True
            chain = data.get("resources")
            for each in (
                data.get("type"),
                data.get("Type"),
                *(chain if isinstance(chain, list) else ()),
            ):
                if _names_template(each):
                    yield resolve_name(each, name), True

    def _registry_files(self, name: str) -> Iterator[str]:
        root = self._root(name)
        pending = [(root.value.get("resource_registry"), "")] if root else []
        while pending:
            level, base_url = pending.pop()
            if not isinstance(level, dict):
                continue
            if isinstance(level.get("base_url"), str):
                base_url = level["base_url"]
            for entry in level.values():
                if _names_template(entry):
                    yield resolve_name(based(entry, base_url), name)
                else:
                    pending.append((entry, base_url))

    def read(self, name: str, what: str, given: bool) -> bytes:
        """A pipe is read only if the user has `given` it, as in `-e <(...)`."""
        most = self.limits.file_bytes
        data = self._fetch(name, what) if is_url(name) else self._open(name, what, given)
        self.total += len(data)
        if len(data) > most:
            raise TemplateError(
                over_limit("the file is too large", "file_bytes", self.limits, Span(name))
            )
        if self.total > self.limits.total_bytes:
            what = "the stack's files are too large"
            raise TemplateError(over_limit(what, "total_bytes", self.limits, Span(name)))
        return data

    def _open(self, name: str, what: str, given: bool) -> bytes:
        path = _absolute(self.origin / name)
        if path in self.overrides:
            return self.overrides[path].encode(errors="replace")
        try:
            mode = path.stat().st_mode
            if not stat.S_ISREG(mode) and not (given and stat.S_ISFIFO(mode)):
                kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
                raise UnreadableError(f"cannot read the {what}: it is {kind}")
            # Opened without blocking, a pipe that nobody writes to is simply empty.
            with open(
                path, "rb", opener=lambda at, flags: os.open(at, flags | os.O_NONBLOCK)
            ) as file:
                os.set_blocking(file.fileno(), True)
                return file.read(self.limits.file_bytes + 1)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise UnreadableError(f"cannot read the {what}: {cause.lower()}") from None

    def _fetch(self, url: str, what: str) -> bytes:
        if not url.startswith(("http://", "https://")):
            raise UnreadableError(f"cannot fetch the {what}: only http and https are supported")
        if not self.allow_remote:
            advice = "Pass --allow-remote to fetch it."
            raise UnreadableError(f"the {what} is named by URL", advice)
        from http.client import HTTPException

        deadline = time.monotonic() + FETCH_SECONDS
        data = bytearray()
        try:
            with self._connect(url) as response:
                while len(data) <= self.limits.file_bytes and (chunk := response.read1(65536)):
                    data += chunk
                    if time.monotonic() > deadline:
                        raise TimeoutError(f"it takes over {FETCH_SECONDS} seconds")
        except (OSError, ValueError, HTTPException) as error:
            raise HotplateError(f"cannot fetch the {what}: {error}") from None
        return bytes(data)

    def _connect(self, url: str) -> Any:
        from urllib.request import urlopen

        return urlopen(url, timeout=FETCH_SECONDS)


class _CallersLoader(_Loader):
    def __init__(self, hosts: Collection[str], limits: Limits) -> None:
        super().__init__(Path(), True, limits, {})
        self._hosts = {host.lower() for host in hosts}

    def _open(self, name: str, what: str, given: bool) -> bytes:
        raise UnreadableError(f"cannot read the {what}: it is not among the request's files")

    def _connect(self, url: str) -> Any:
        from urllib.request import HTTPRedirectHandler, build_opener

        hold = self._hold_to_hosts

        class Redirects(HTTPRedirectHandler):
            def redirect_request(self, *arguments: Any, **options: Any) -> Any:
                hold(arguments[-1])
                return super().redirect_request(*arguments, **options)

        hold(url)
        return build_opener(Redirects).open(url, timeout=FETCH_SECONDS)

    def _hold_to_hosts(self, url: str) -> None:
        """The whole authority must be listed, so that no parser can read another host into it."""
        scheme, _, rest = url.partition("://")
        if scheme not in ("http", "https") or rest.partition("/")[0].lower() not in self._hosts:
            raise UnreadableError(f"the server does not fetch {url}: its host is not listed")


def _embedded_template(data: dict[str, Value]) -> Value:
    """The file of an OS::Heat::Stack or an AWS::CloudFormation::Stack, given its properties."""
    text = data.get("template")
    is_remote_stack = isinstance(text, dict) and _names_template(text.get("get_file"))
    return data["template"]["get_file"] if is_remote_stack else data.get("TemplateURL")


def _names_template(value: Value) -> bool:
    return isinstance(value, str) and value.endswith(TEMPLATE_SUFFIXES)


def _document(name: str, data: bytes) -> str:
    """The text of a template or environment, however an editor saved it."""
    encoding = next((each for mark, each in _MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and data[:2].count(0) == 1:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        return data.decode(encoding).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        span = Span(name, line := data.count(b"\n", 0, error.start) + 1, 1, line, 1)
        advice = "Save the file as UTF-8."
        raise TemplateError(
            Diagnostic("syntax", "this line is not UTF-8 text", span, advice)
        ) from None


def _content(data: bytes) -> str:
    """A file for `get_file`, byte for byte. As in Heat's client, a binary one becomes base64."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return codecs.encode(data, "base64").decode()
