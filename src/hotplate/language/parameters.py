"""Parameters: their declarations, and how values become theirs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from json import JSONDecodeError
from typing import Any, NamedTuple

from hotplate.budget import counted
from hotplate.language.constraints import CONSTRAINTS, Constraint, CustomConstraint, constraint_from
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError, over_limit
from hotplate.language.nodes import ListNode, MapNode, YamlNode
from hotplate.language.reading import SectionReader
from hotplate.language.sizing import load_json, split_text
from hotplate.language.spelling import choices, suggestion
from hotplate.language.types import (
    ANY,
    BOOLEAN,
    ERROR,
    NUMBER,
    STRING,
    Kind,
    Type,
    kind_of,
    list_of,
    type_of,
)
from hotplate.language.values import (
    Unknown,
    Value,
    excess,
    has_unknown,
    show,
    to_boolean,
    to_number,
)
from hotplate.language.versions import Version, version_help
from hotplate.large_values import once_if_large
from hotplate.limits import Limits

LIST_PARAMETER = "comma_delimited_list"
VALUE_TYPES: Mapping[str, Type] = {
    "string": STRING,
    "number": NUMBER,
    LIST_PARAMETER: list_of(STRING),
    "json": ANY,
    "boolean": BOOLEAN,
}
_Entry = tuple[dict[str, Any], Span]


class _Intake(NamedTuple):
    wanted: str
    given: tuple[Kind, ...]  # the kinds that can be given directly
    passed: tuple[Kind, ...]  # the kinds that a parent can pass as a property


_SCALARS: tuple[Kind, ...] = ("string", "number", "boolean")
_INTAKES = {
    "string": _Intake("a string", (*_SCALARS, "list", "map"), _SCALARS),
    "number": _Intake("a number", _SCALARS, _SCALARS),
    LIST_PARAMETER: _Intake("a list, or text with commas", ("string", "list"), ("string", "list")),
    "json": _Intake(
        "a map, a list or JSON text", (*_SCALARS, "list", "map"), ("string", "list", "map")
    ),
    "boolean": _Intake("true or false", _SCALARS, ("string", "boolean")),
}


class Parameter(NamedTuple):
    """A parameter as a template declares it."""

    name: str
    span: Span
    type: str  # as HOT spells it
    default: Value = None  # as written; null is no default
    hidden: bool = False
    immutable: bool = False
    label: str | None = None
    description: str | None = None
    tags: Sequence[Value] = ()
    constraints: tuple[Constraint, ...] = ()
    malformed: bool = False  # its declaration is already reported, so it draws no further word
    limits: Limits = Limits()

    @property
    def value_type(self) -> Type:
        return ERROR if self.malformed else VALUE_TYPES[self.type]

    @property
    def has_default(self) -> bool:
        return self.default is not None

    @once_if_large
    def parse(self, raw: Value) -> Value:
        """Convert a value and check its constraints. Raises TemplateError."""
        if self.malformed:
            return Unknown(ERROR)
        self._admit(raw, _INTAKES[self.type].given)
        self._hold_limits(raw)
        try:
            value = self.converted(raw)
        except (ValueError, RecursionError) as error:
            advice = ""
            if isinstance(error, JSONDecodeError):
                advice = (
                    f"As JSON, it fails at line {error.lineno}, column {error.colno}: {error.msg}."
                )
            raise self._refusal(f"must be {_INTAKES[self.type].wanted}", raw, advice) from None
        if value is not raw:
            self._hold_limits(value)
        for constraint in self.constraints:
            if broken := constraint.violation(value):
                raise self._refusal(broken, raw)
        return value

    def receive(self, value: Value) -> Value:
        """Take a property of the parent resource across the nesting boundary.

        A null that is written counts as given: it becomes the type's empty value.
        """
        if self.malformed:
            return Unknown(ERROR)
        if self.type == "string" and isinstance(value, str) and not self.constraints:
            return value  # the common case, met for each member of a large group
        return self._received(value)

    @once_if_large
    def _received(self, value: Value) -> Value:
        if value is None:
            return self.parse(_EMPTY[self.type])
        self._admit(value, _INTAKES[self.type].passed)
        if (self.type == "string" and isinstance(value, float)) or (
            self.type == "boolean" and isinstance(value, str) and value.lower() not in _BOOLEANS
        ):
            raise self._refusal(f"must be {_INTAKES[self.type].wanted}", value)
        if self.type == LIST_PARAMETER and kind_of(value) == "list":
            self._hold_limits(value)
            value = self._flattened(value)
        return self.parse(value)

    def converted(self, raw: Value) -> Value:
        """The value in this parameter's type, unchecked. Raises ValueError."""
        if isinstance(raw, Unknown):
            return self._unknown(raw)
        if self.type == "json":
            if isinstance(raw, str):
                return load_json(raw) if raw else raw
            return raw
        if self.type == LIST_PARAMETER:
            if isinstance(raw, list):
                return [_text(item) for item in raw]
            if not isinstance(raw, str):
                raise ValueError("not a list")
            return split_text(raw, ",") if raw else []
        if self.type == "string":
            return _text(raw)
        return to_number(raw) if self.type == "number" else to_boolean(raw)

    def _unknown(self, raw: Unknown) -> Unknown:
        """An unknown value in this type. It keeps what is finer: an id's kind, a map's keys."""
        kind = raw.type.kind
        if self.type == "json":
            return Unknown(raw.type.json or ANY) if kind == "string" else raw
        keeps = kind == self.value_type.kind and (raw.type.item or STRING).kind == "string"
        return raw if keeps or kind == "error" else Unknown(self.value_type)

    def _flattened(self, items: Value) -> Value:
        """A list crosses as text with commas, and a list of maps in CloudFormation's form."""
        members = [Unknown(items.type.item or ANY)] if isinstance(items, Unknown) else items
        of_maps = bool(members) and kind_of(members[0]) == "map"
        allowed = ("map",) if of_maps else ("string", "null")
        if any(kind_of(each) not in (*allowed, "any", "error") for each in members):
            advice = "Quote each item, or make the parameter's type json."
            raise self._refusal("can only be passed a list of strings", items, advice)
        if isinstance(items, Unknown) or (of_maps and has_unknown(items)):
            return Unknown(type_of(items))
        if of_maps:
            return ",".join(
                f".member.{index}.{key}={value}"
                for index, each in enumerate(items)
                for key, value in each.items()
            )
        if not has_unknown(items):
            return ",".join(each or "" for each in items)
        # An id holds no comma, so it stays one item. Other unknown text may become several.
        if all(each.type.id_of for each in items if isinstance(each, Unknown)):
            pieces = ([e] if isinstance(e, Unknown) else (e or "").split(",") for e in items)
            return [piece for each in pieces for piece in each]
        return Unknown(self.value_type)

    def _hold_limits(self, value: Value) -> None:
        if isinstance(value, (list, dict)) and (over := excess(value, self.limits)):
            what = f"the parameter {self.name!r} has {over[0]}"
            raise TemplateError(over_limit(what, over[1], self.limits, self.span))

    def _admit(self, value: Value, kinds: tuple[Kind, ...]) -> None:
        kind = kind_of(value)
        if kind not in kinds and not (isinstance(value, Unknown) and kind in _UNDECIDED):
            raise self._refusal(f"must be {_INTAKES[self.type].wanted}", value)

    def _refusal(self, problem: str, value: Value, advice: str = "") -> TemplateError:
        message = f"the parameter {self.name!r} {problem}"
        shown = None if self.hidden else show(value)
        found = Diagnostic("parameter-value", message, self.span, advice, shown, got=kind_of(value))
        return TemplateError(found)

    def default_fault(self) -> str | None:
        """Why Heat refuses the default even when a value is given, if it does."""
        checked = [each for each in self.constraints if not isinstance(each, CustomConstraint)]
        if self.default is None or not (checked or self.type == LIST_PARAMETER):
            return None
        try:
            value = self.default if self.type == "json" else self.converted(self.default)
        except ValueError:
            return f"must be {_INTAKES[self.type].wanted}"
        return next(filter(None, (each.violation(value) for each in checked)), None)


_EMPTY = {"string": "", "number": 0, LIST_PARAMETER: "", "json": {}, "boolean": False}
_BOOLEANS = ("true", "false")
_UNDECIDED = ("any", "error", "null")


def _text(value: Value) -> str | Unknown:
    if isinstance(value, str) or (isinstance(value, Unknown) and value.type.kind == "string"):
        return value
    return Unknown(STRING) if has_unknown(value) else counted(str(value))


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
