"""Wait conditions that no server can satisfy, and signals that are read wrongly."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import waits_for
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.expressions import entries_of
from hotplate.language.functions.references import GetAttr
from hotplate.language.functions.replace import StrReplace
from hotplate.tree.expand import template_scope_around

_CODE = "endless-wait"
# By type, the names of its properties for the handle and the number of signals.
_WAITS = {
    "OS::Heat::WaitCondition": ("handle", "count"),
    "OS::Heat::SwiftSignal": ("handle", "count"),
    "AWS::CloudFormation::WaitCondition": ("Handle", "Count"),
}
_FIXED_ID = r""".{0,200}?"id\\?": *\\?"?([A-Za-z0-9]+)\\?"?[,} ]"""


class _Script(NamedTuple):
    calls: int
    fixed_ids: set[str]  # empty unless each signal has an id that is the same on every server


def check(model: CheckModel) -> Iterator[Diagnostic]:
    waits = model.of_type(*_WAITS)
    for wait in waits:
        handle = model.origin(wait.properties[_WAITS[wait.type][0]])
        if handle is not None and handle.type.endswith("Handle"):
            yield from _signallers(model, wait, handle)
    if waits:
        yield from _paths_into_data(model)


def _signallers(model: CheckModel, wait: Resource, handle: Resource) -> Iterator[Diagnostic]:
    handle_key, count_key = _WAITS[wait.type]
    if handle.node.scope.address != wait.node.scope.address:
        message = f"the handle {handle.label} is in another stack than its wait condition"
        yield wait.error(_CODE, message, (handle_key,), "Define the two in one template.")
        return
    if ("Swift" in handle.type) != ("Swift" in wait.type):
        message = f"{wait.label} cannot wait on {handle.label}, which is an {handle.type}"
        yield wait.error("wrong-id", message, (handle_key,), f"Give it an {wait.type}Handle.")
        return
    if handle.type == "OS::Heat::UpdateWaitConditionHandle" or not model.whole:
        return
    told = [each for each in model.given(handle) if _can_signal(each)]
    reads = _reads_of(model, handle)
    if handle.properties.get("signal_transport") == "TOKEN_SIGNAL" and not reads:
        told = []  # its reference is an id, and only its attributes tell where to call
    if not told:
        if handle.node.address not in model.exported:
            message = f"no server is given the handle {handle.label}, so {wait.label} times out"
            advice = f"Put get_attr: [{handle.node.name}, curl_cli] into a server's user_data."
            yield wait.warning(_CODE, message, (handle_key,), advice)
    elif all(waits_for(each.node, wait.node) for each in told):
        message = (
            f"{told[0].label} is to signal {handle.label}, but starts only after {wait.label} ends"
        )
        advice = f"Make {wait.node.name} depend on the server, not the server on it."
        yield wait.error(_CODE, message, wait.node.span, advice)
    elif all(each.type in NOVA_SERVERS and each.branch is None for each in told):
        servers = round(sum(each.copies for each in told) / (wait.copies or 1))
        if servers and isinstance(wait.properties[count_key], int):
            yield from _too_few(wait, handle, servers, _script(model, reads))


def _too_few(
    wait: Resource, handle: Resource, servers: int, script: _Script | None
) -> Iterator[Diagnostic]:
    key = _WAITS[wait.type][1]
    count, calls = wait.properties[key], script.calls if script else None
    waits = f"{wait.label} waits for {wait.shown(count, key)} signals"
    # A server may signal several times, but then each of a group does.
    if servers < count and (count > servers * calls if calls else count % servers):
        message = f"{waits}, more than the servers that are given {handle.label} send"
        advice = f"Take {key} from the same parameter as the number of servers."
        yield wait.warning(_CODE, message, (key,), advice)
    elif script and 0 < len(script.fixed_ids) < count:
        message = f"{waits}, but signals with the same id count as one"
        yield wait.warning(_CODE, message, (key,), "Leave the id out, or give each its own.")


def _reads_of(model: CheckModel, handle: Resource) -> list[GetAttr]:
    calls = model.outline(template_scope_around(handle.node).template).calls
    reads = [each for each in calls if isinstance(each, GetAttr)]
    name = handle.node.name
    return [
        each for each in reads if each.resource.node.value == name or not each.resource.constant
    ]


def _script(model: CheckModel, reads: list[GetAttr]) -> _Script | None:
    """The script without loops or functions that is the handle's only use."""
    for _, call in model.calls() if len(reads) == 1 else ():
        if isinstance(call, StrReplace) and isinstance(text := call.template.node.value, str):
            params = entries_of(call.params) or {}
            for key, given in params.items():
                if given is reads[0] and not any(
                    word in text for word in ("done", "()", f"={key}")
                ):
                    ids = re.findall(re.escape(key) + _FIXED_ID, text)
                    vary = any(each in id for id in ids for each in (*params, "index"))
                    fixed = len(ids) == text.count(key) and not vary
                    return _Script(text.count(key), {*ids} if fixed else set())
    return None


def _can_signal(resource: Resource) -> bool:
    """Whether a resource can call a handle. The others only pass it on, or keep it."""
    target = resource.node.target
    return not (
        target.nests
        or resource.type in (*_WAITS, "OS::Heat::Value")
        or (target.kind and target.kind.reference.id_of == "heat.software_config")
    )


def _paths_into_data(model: CheckModel) -> Iterator[Diagnostic]:
    for call, attribute, wait in model.attribute_reads():
        if call.path and wait.type in _WAITS and attribute.node.value in ("data", "Data"):
            message = f"data of {wait.label} is JSON text, and Heat cannot pick a signal from it"
            advice = (
                "hotplate can. For Heat, which gives null or one character, take the whole of"
                f" get_attr: [{wait.node.name}, data] and pass it to a nested json parameter."
            )
            yield warning("path-into-json", message, call.span, advice)
