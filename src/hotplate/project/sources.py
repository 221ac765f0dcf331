"""Gathers a stack's files, from disk and from URLs, into a bundle."""

from __future__ import annotations

import base64
import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from hotplate.errors import HotplateError, UsageError
from hotplate.language.bundle import TEMPLATE_SUFFIXES, Bundle, is_url, resolve_name
from hotplate.language.diagnostics import Span, TemplateError, over_limit
from hotplate.language.document import parse_document
from hotplate.language.nodes import MapNode, walk
from hotplate.language.registry import based
from hotplate.language.text import decode, encoding_of
from hotplate.language.values import Value
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits

FETCH_SECONDS = 30

Pipes = dict[tuple[int, int], bytes]  # what each has given, by its device and inode


class UnreadableError(UsageError):
    """A file cannot be read. If a template names it, it is left out and reported at that line."""


class Sources(NamedTuple):
    """A bundle, and what its texts no longer show of how its files were saved."""

    bundle: Bundle
    encodings: Mapping[str, str]  # of each template and environment, by its name in the bundle
    parameter_encodings: Mapping[str, str | None]  # by parameter; None if its file is not text


def load_bundle(
    template: str | None,
    environments: Sequence[str] = (),
    parameters: Mapping[str, Value] = MappingProxyType({}),
    limits: Limits = Limits(),  # noqa: B008 (immutable)
    overrides: Mapping[Path, str] = MappingProxyType({}),
) -> Bundle:
    """The bundle of a root template and its environments, from local files alone."""
    loaded = load_sources(template, environments, parameters, limits=limits, overrides=overrides)
    return loaded.bundle


def load_sources(
    template: str | None,
    environments: Sequence[str] = (),
    parameters: Mapping[str, Value] = MappingProxyType({}),
    parameter_files: Mapping[str, str] = MappingProxyType({}),
    *,
    allow_remote: bool = False,
    limits: Limits = Limits(),  # noqa: B008 (immutable)
    overrides: Mapping[Path, str] = MappingProxyType({}),
    pipes: Pipes | None = None,
) -> Sources:
    """Read a root template, its environments, and every file that they name.

    `overrides` are texts that stand in for files on disk, such as an editor's unsaved ones.
    A pipe can be read only once, so a caller that loads twice passes the same `pipes` both times.
    """
    is_local = template and not is_url(template)
    origin = absolute(template).parent if template and is_local else Path.cwd()
    loader = _Loader(origin, allow_remote, limits, overrides, {} if pipes is None else pipes)
    root = loader.add_given(template, "template") if template else ""
    names = [loader.add_given(each, "environment") for each in environments]
    loader.follow([root] if root else [], names)
    given = dict(parameters)
    encodings: dict[str, str | None] = {}
    for key, path in parameter_files.items():
        data = loader.read(loader.name_of(path), f"parameter file {path}", True)
        try:
            given[key], encodings[key] = decode(path, data), encoding_of(data)
        except TemplateError:
            given[key], encodings[key] = base64.encodebytes(data).decode(), None
    project = project_folder(origin)
    local = (name for name in loader.files if not is_url(name))
    outside = (name for name in local if is_outside(origin / name, project))
    from_outside = (key for key, path in parameter_files.items() if is_outside(Path(path), project))
    bundle = Bundle(root, loader.files, tuple(names), given, origin=str(origin))
    bundle = bundle._replace(outside=tuple(sorted(outside)), outside_parameters=tuple(from_outside))
    return Sources(bundle, loader.encodings, encodings)


def fetch_missing(bundle: Bundle, hosts: Collection[str], limits: Limits) -> Bundle:
    """Add what a caller's bundle names on one of these hosts. No disk is read."""
    loader = _CallersLoader(hosts, limits)
    loader.files.update(bundle.files)
    if (root := bundle.template) not in loader.files:
        loader.add_document(root, loader.read(root, f"template {root}", True))
    loader.follow([root], [name for name in bundle.environments if name in loader.files])
    return bundle._replace(files=loader.files)


def project_folder(origin: Path) -> Path:
    """The git work tree that holds a root template's folder, or else that folder."""
    folder = origin.resolve()
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def is_outside(path: Path, project: Path) -> bool:
    """Whether a file, once links are followed, is not among those that the project shows."""
    real = absolute(path).resolve()
    if not real.is_relative_to(project):
        return True
    return any(part.startswith(".") for part in real.relative_to(project).parts)


def absolute(path: str | Path) -> Path:
    """A path from the root. Links are kept: a reference starts from where its file was named."""
    return Path(os.path.normpath(Path(path).absolute()))


def path_in(bundle: Bundle, name: str) -> Path:
    """Where a bundle's file is on disk."""
    return absolute(Path(bundle.origin, name))


class _Loader:
    def __init__(
        self,
        origin: Path,
        allow_remote: bool,
        limits: Limits,
        overrides: Mapping[Path, str],
        pipes: Pipes,
    ) -> None:
        self.origin = origin
        self.allow_remote = allow_remote
        self.limits = limits
        self.overrides = {absolute(path): text for path, text in overrides.items()}
        self.files: dict[str, str] = {}
        self.encodings: dict[str, str] = {}
        self.pipes = pipes
        self.total = 0

    def name_of(self, given: str) -> str:
        if given.startswith("file:///"):
            given = resolve_name(given, "")
        return given if is_url(given) else os.path.relpath(absolute(given), self.origin)

    def add_given(self, given: str, what: str) -> str:
        name = self.name_of(given)
        self.add_document(name, self.read(name, f"{what} {given}", True))
        return name

    def add_document(self, name: str, data: bytes) -> None:
        self.files[name], self.encodings[name] = decode(name, data), encoding_of(data)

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
                if is_template:
                    self.add_document(name, data)
                else:
                    self.files[name] = _content(data)
            if is_template or self._holds_template(name):
                pending += self._template_files(name)

    def _holds_template(self, name: str) -> bool:
        """Whether a file of `get_file` is a template, whose files Heat's client gathers too."""
        root = self._root(name) if any(key in self.files[name] for key in VERSION_KEYS) else None
        return root is not None and any(key in root.entries for key in VERSION_KEYS)

    def _root(self, name: str) -> MapNode | None:
        try:
            root = parse_document(name, self.files[name], self.limits)
        except TemplateError:
            return None  # reported when the bundle is read as a program
        return root if isinstance(root, MapNode) else None

    def _template_files(self, name: str) -> Iterator[tuple[str, bool]]:
        """The files that a template names, and whether each is a template.

        Like Heat's client, this takes `type` and `get_file` wherever they stand.
        """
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
            chained = chain if isinstance(chain, list) else []
            for each in (data.get("type"), data.get("Type"), *chained):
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
        """The bytes of a file or URL. A pipe is read only if the user has `given` it."""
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
        path = absolute(self.origin / name)
        if path in self.overrides:
            return self.overrides[path].encode(errors="replace")
        try:
            status = path.stat()
            if given and stat.S_ISFIFO(status.st_mode):
                return self._drain(path, status, what)
            if not stat.S_ISREG(status.st_mode):
                kind = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
                raise UnreadableError(f"cannot read the {what}: it is {kind}")
            return self._head(path)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise UnreadableError(f"cannot read the {what}: {cause.lower()}") from None

    def _head(self, path: Path) -> bytes:
        with path.open("rb") as file:
            return file.read(self.limits.file_bytes + 1)

    def _drain(self, path: Path, status: os.stat_result, what: str) -> bytes:
        """All that is written to a pipe. It waits for a writer, as any reader of a pipe does."""
        if (pipe := (status.st_dev, status.st_ino)) not in self.pipes:
            self.pipes[pipe] = self._head(path)
        if not self.pipes[pipe]:
            advice = "The command that writes it may have failed."
            raise UnreadableError(f"cannot read the {what}: the pipe was closed empty", advice)
        return self.pipes[pipe]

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
                if response.length and len(data) <= self.limits.file_bytes:
                    raise ConnectionError("the reply is cut short")
        except (OSError, ValueError, HTTPException) as error:
            raise HotplateError(f"cannot fetch the {what}: {error}") from None
        return bytes(data)

    def _connect(self, url: str) -> Any:
        from urllib.request import urlopen

        return urlopen(url, timeout=FETCH_SECONDS)


class _CallersLoader(_Loader):
    def __init__(self, hosts: Collection[str], limits: Limits) -> None:
        super().__init__(Path(), True, limits, {}, {})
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


def _content(data: bytes) -> str:
    """A file for `get_file`, byte for byte. As in Heat's client, a binary one becomes base64."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return base64.encodebytes(data).decode()
