"""Scripts that reach a guest in a form that it cannot run: a file is passed on byte for byte."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.functions.references import GetFile
from hotplate.language.text import encoding_of
from hotplate.language.values import Value
from hotplate.tree.definition import Path

_CODE = "unrunnable-script"
_SCRIPTS = {
    "AWS::AutoScaling::LaunchConfiguration": "UserData",
    "AWS::EC2::Instance": "UserData",
    "OS::Heat::SoftwareConfig": "config",
    "OS::Nova::Server": "user_data",
}
_LISTS_OF_CONFIGS = {"OS::Heat::MultipartMime": "parts", "OS::Heat::SoftwareComponent": "configs"}
# The first characters by which the kernel, cloud-init and cloudbase-init know what a text is.
_HEADERS = ("#!", "#cloud-", "#include", "#part-handler", "## template:", "#ps1", "rem cmd")
_SHELL_SUFFIXES = (".sh", ".bash")
_BASE64_LINES = re.compile(r"(?:[A-Za-z0-9+/]{76}\n)*+(?:[A-Za-z0-9+/]{2,75}={0,2}\n)?")
_FIRST_LINE_IN_CRLF = re.compile(r"[^\n]*\r")
_COMPARED = 8  # characters, by which a value is known to start with a file


def check(model: CheckModel) -> Iterator[Diagnostic]:
    bundle = model.program.bundle
    reported = set()
    # A file is judged by itself, since the text that it is built into is seldom known yet.
    for _, call in model.calls():
        if not (isinstance(call, GetFile) and isinstance(written := call.args.node.value, str)):
            continue
        text = bundle.files.get(bundle.locate(written, call.span.file) or "", "")
        if flaw := _flaw(text, is_shell=written.endswith(_SHELL_SUFFIXES)):
            reported.add(text[:_COMPARED])
            yield warning(_CODE, f"{written} {flaw}", call.span, "Save it as plain UTF-8, with LF.")
    for resource, path, value in _scripts(model):
        if not isinstance(value, str) or value[:_COMPARED] in reported:
            continue
        if flaw := _flaw(value, is_script=True):
            advice = "Save its source as plain UTF-8, with LF."
            yield resource.warning(_CODE, f"{path[-1]} {flaw}", path, advice)


def _scripts(model: CheckModel) -> Iterator[tuple[Resource, Path, Value]]:
    for kind, name in _SCRIPTS.items():
        for each in model.of_type(kind):
            yield each, (name,), each.properties.get(name)
    for kind, name in _LISTS_OF_CONFIGS.items():
        for each in model.of_type(kind):
            for index, part in maps_in(each.properties.get(name)):
                yield each, (name, index, "config"), part.get("config")


def _flaw(text: str, *, is_script: bool = False, is_shell: bool = False) -> str | None:
    """Why a guest cannot run a text, or None if it can, or if the text is no script."""
    data = _in_base64(text)
    saved = text.encode(errors="replace") if data is None else data
    encoding = encoding_of(saved)
    meant = saved.decode(encoding, "replace")
    has_header = meant.startswith(_HEADERS)
    if "\0" in meant or not (has_header or is_script or is_shell):
        return None
    if not encoding.startswith("utf-8"):
        return f"is saved as {encoding.upper()}, which a guest cannot run"
    if data is not None:
        return "is not UTF-8, so a guest gets it in base64 and cannot run it"
    if encoding == "utf-8-sig" and (has_header or is_shell):
        return "starts with a byte order mark, which hides its first line from a guest"
    if (is_shell or meant.startswith("#!")) and _FIRST_LINE_IN_CRLF.match(meant):
        return "has CR in its line ends, which a guest's shell takes for part of each command"
    return None


def _in_base64(text: str) -> bytes | None:
    """The bytes of a file that became this text because they are not UTF-8, if there are such."""
    if not text or not _BASE64_LINES.fullmatch(text):
        return None
    try:
        data = base64.b64decode(text)
    except ValueError:
        return None
    # A short word on a line of its own is base64 too, but hardly of several lines of text.
    return data if b"\n" in data and data.decode(errors="ignore").encode() != data else None
