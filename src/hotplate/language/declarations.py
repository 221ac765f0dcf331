"""Reads the `parameters` and `parameter_groups` sections."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from hotplate.language.constraints import CONSTRAINTS, Constraint, constraint_from
from hotplate.language.diagnostics import Span
from hotplate.language.nodes import ListNode, MapNode, YamlNode
from hotplate.language.parameters import VALUE_TYPES, Parameter
from hotplate.language.reading import SectionReader
from hotplate.language.spelling import choices, suggestion
from hotplate.language.versions import Version, version_help

_Entry = tuple[dict[str, Any], Span]


def read_parameter(
    name: str, span: Span, node: YamlNode, version: Version, reader: SectionReader
) -> Parameter:
    what = f"the parameter {name!r}"
    malformed = Parameter(name, span, "string", malformed=True)
    if not isinstance(node, MapNode):
        reader.wrong_kind(node, what, "a map with a type")
        return malformed
    reader.versioned_keys(node, version, "parameter_keys", what)
    data = node.value
    hidden = data.get("hidden") or str(data.get("NoEcho")).lower() == "true"
    written = node.entries.get(version.spelt("type"))
    if written is None or written.value not in version.parameter_types:
        advice = choices(str(written.value) if written else "", version.parameter_types)
        problem = "has an unknown type" if written else "needs a type"
        reader.report(f"{what} {problem}", written.span if written else span, advice)
        return malformed._replace(hidden=bool(hidden))
    kind = list(VALUE_TYPES)[version.parameter_types.index(written.value)]
    tags = data.get("tags")
    if "tags" in data and not isinstance(tags, list):
        reader.wrong_kind(node.entries["tags"], f"the tags of {what}", "a list")
    entries = _hot_constraints(node, version, reader) if version.format == "hot" else _cfn(node)
    parameter = Parameter(
        name,
        span,
        kind,
        data.get(version.spelt("default")),
        bool(hidden),
        bool(data.get("immutable")),
        data.get(version.spelt("label")),
        data.get(version.spelt("description")),
        tags if isinstance(tags, list) else (),
        tuple(_constraints(entries, kind, what, reader)),
    )
    if fault := parameter.default_fault():
        default = node.entries[version.spelt("default")]
        reader.report(f"the default of {what} {fault}", default.span)
        return parameter._replace(malformed=True)
    return parameter


def _constraints(
    entries: Iterator[_Entry], kind: str, what: str, reader: SectionReader
) -> Iterator[Constraint]:
    for entry, span in entries:
        try:
            constraint = constraint_from(entry)
        except ValueError as error:
            reader.report(f"{what} has an unsound constraint: {error}", span)
            continue
        if kind in constraint.parameter_types:
            yield constraint
        else:
            advice = f"It applies to: {', '.join(constraint.parameter_types)}."
            reader.report(f"{constraint.key} does not apply to {what}, a {kind}", span, advice)


def _hot_constraints(
    parameter: MapNode, version: Version, reader: SectionReader
) -> Iterator[_Entry]:
    listed = parameter.entries.get("constraints")
    if listed is None or listed.value is None:
        return
    if not isinstance(listed, ListNode):
        reader.wrong_kind(listed, "constraints", "a list")
        return
    for item in listed.items:
        if not (entry := reader.map(item, "a constraint")):
            continue
        allowed = {key: value for key, value in entry.value.items() if key == "description"}
        allowed |= {k: v for k, v in entry.value.items() if k in version.parameter_constraints}
        others = [key for key in entry.keys if key not in allowed]
        if not allowed.keys() & CONSTRAINTS.keys() or any(k not in CONSTRAINTS for k in others):
            for key in others:
                advice = version_help(version, "parameter_constraints", key)
                reader.report(f"there is no constraint {key!r}", entry.keys[key].span, advice)
            if others:
                continue
        yield allowed, entry.span


def _cfn(parameter: MapNode) -> Iterator[_Entry]:
    """CloudFormation's constraints, in HOT's form."""
    data = parameter.value
    described = {"description": data.get("ConstraintDescription")}
    for key, suffix in (("range", "Value"), ("length", "Length")):
        if f"Min{suffix}" in data or f"Max{suffix}" in data:
            bounds = {"min": data.get(f"Min{suffix}"), "max": data.get(f"Max{suffix}")}
            yield {key: bounds, **described}, parameter.span
    for key, written in (
        ("allowed_values", "AllowedValues"),
        ("allowed_pattern", "AllowedPattern"),
    ):
        if written in data:
            yield {key: data[written], **described}, parameter.entries[written].span


def read_groups(
    node: YamlNode, parameters: Collection[str], reader: SectionReader
) -> list[dict[str, Any]]:
    if not isinstance(node, ListNode):
        reader.wrong_kind(node, "parameter_groups", "a list")
        return []
    groups = []
    grouped = set()
    for item in node.items:
        members = item.entries.get("parameters") if isinstance(item, MapNode) else None
        if not isinstance(members, ListNode):
            reader.report("a parameter group needs a list of parameters", item.span)
            continue
        groups.append(item.value)
        for member in members.items:
            name = str(member.value)
            if name in grouped:
                reader.report(f"the parameter {name!r} is in a group already", member.span)
            elif name not in parameters:
                message = f"the group lists {name!r}, which is not a parameter"
                reader.report(message, member.span, suggestion(name, parameters))
            grouped.add(name)
    return groups
