"""A template, of either format, read as far as it can be."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hotplate.language.diagnostics import Diagnostic, Severity, Span, TemplateError
from hotplate.language.document import parse_document
from hotplate.language.expressions import Expr, Malformed, Whole
from hotplate.language.functions.base import Surroundings, is_written_as
from hotplate.language.functions.conditions import Condition, not_a_condition
from hotplate.language.nodes import ListNode, MapNode, YamlNode
from hotplate.language.parameters import Parameter, read_groups, read_parameter
from hotplate.language.parser import Parser
from hotplate.language.reading import SectionReader
from hotplate.language.spelling import nearest, suggestion
from hotplate.language.types import ERROR
from hotplate.language.values import Unknown, Value
from hotplate.language.versions import (
    ALIASES,
    LATEST,
    VERSION_KEYS,
    VERSIONS,
    Version,
    version_help,
)
from hotplate.limits import Limits

_ONLY_IN_ENVIRONMENTS = ("resource_registry", "parameter_defaults", "parameter_merge_strategies")
# Stands for a type that is missing or unreadable. It takes any property and has every attribute.
_PLACEHOLDER_TYPE = "OS::Heat::None"


class ResourceDef(NamedTuple):
    """A resource as a template writes it."""

    name: str
    span: Span
    type: str
    type_span: Span
    properties: Expr | None = None
    metadata: Expr | None = None
    update_policy: Expr | None = None
    deletion_policy: Expr | None = None
    external_id: Expr | None = None
    condition: Expr | None = None
    depends_on: tuple[tuple[str, Span], ...] = ()
    description: str | None = None
    malformed: bool = False  # its type or properties could not be read, which is reported

    @property
    def sections(self) -> list[Expr]:
        """The sections whose references make the resource wait."""
        written = (self.properties, self.metadata, self.update_policy)
        return [each for each in written if each is not None]


class OutputDef(NamedTuple):
    name: str
    span: Span
    value: Expr
    description: str | None = None
    condition: Expr | None = None


class Template:
    """One parsed template. A bad file never raises: `diagnostics` holds what is wrong."""

    def __init__(self, file: str, text: str, limits: Limits) -> None:
        self.file = file
        self.limits = limits
        self.version = LATEST
        self.readable = False  # if not, it is empty here, and nothing can be said of its users
        self.description: Any = None
        self.parameters: dict[str, Parameter] = {}
        self.parameter_groups: list[dict[str, Any]] = []
        self.conditions: dict[str, Expr] = {}
        self.resources: dict[str, ResourceDef] = {}
        self.outputs: dict[str, OutputDef] = {}
        self.diagnostics: list[Diagnostic] = []
        self.document: YamlNode = parse_document(file, "", limits)
        try:
            self.document = parse_document(file, text, limits)
        except TemplateError as error:
            self.diagnostics += error.diagnostics
            return
        reader = SectionReader("invalid-template", self.diagnostics)
        root = reader.map(self.document, "a template")
        if root is not None and (version := _read_version(root, reader)):
            self.version = version
            self.readable = True
            _Sections(self, root, reader).read()

    @property
    def data(self) -> Any:
        return self.document.value

    def fields(self) -> Iterator[Expr]:
        """Each expression that stands in no other."""
        yield from self.conditions.values()
        for definition in (*self.resources.values(), *self.outputs.values()):
            yield from (field for field in definition if isinstance(field, Expr))


def bind_parameters(
    template: Template,
    given: Mapping[str, Value],
    defaults: Mapping[str, Value],
    spans: Mapping[tuple[str, str], Span] | None = None,
) -> tuple[dict[str, Value], list[Diagnostic], list[Parameter]]:
    """A root's values, the faults in them, and the parameters that have none.

    With an environment's `spans`, a fault is placed where the value is written.
    """
    spans = spans or {}
    faults = [
        Diagnostic(
            "unknown-parameter",
            f"a value is given for {name!r}, which is not a parameter of the template",
            spans.get(("parameters", name), Span(template.file)),
            suggestion(name, template.parameters, "For nested templates, use parameter_defaults."),
        )
        for name in given
        if name not in template.parameters and template.readable
    ]
    values: dict[str, Value] = {}
    missing = []
    for name, parameter in template.parameters.items():
        raw, span = parameter.default, None
        for section, source in (("parameter_defaults", defaults), ("parameters", given)):
            if source.get(name) is not None:
                raw, span = source[name], spans.get((section, name))
        if raw is None:
            values[name] = Unknown(parameter.value_type)
            if not parameter.malformed:
                missing.append(parameter)
            continue
        try:
            values[name] = parameter.parse(raw)
        except TemplateError as error:
            faults += (each._replace(span=span or each.span) for each in error.diagnostics)
            values[name] = Unknown(ERROR)
    return values, faults, missing


def _read_version(root: MapNode, reader: SectionReader) -> Version | None:
    """The version, or the likeliest one if it is wrong. None if this is no template at all."""
    keys = [key for key in VERSION_KEYS if key in root.entries]
    if not keys:
        return _guess_version(root, reader)
    stated = [key for key in keys if isinstance(root.value[key], str)] or keys
    if len(stated) > 1:
        reader.report(
            f"the template has both {stated[0]} and {stated[1]}", root.keys[stated[1]].span
        )
    key = stated[0]
    written = root.entries[key]
    candidates = {name: each for name, each in VERSIONS.items() if each.version_key == key}
    aliases = ALIASES if key == LATEST.version_key else {}
    name = str(written.value)
    if version := candidates.get(aliases.get(name, name)):
        return version
    advice = f"Use one of: {', '.join([*candidates, *aliases])}."
    reader.report(f"{key} {name!r} is not a known version", written.span, advice)
    return candidates[max(candidates)]


def _guess_version(root: MapNode, reader: SectionReader) -> Version | None:
    start = Span(root.file)
    advice = f"Start it with {LATEST.version_key}: {LATEST.name}"
    parameters = root.value.get("parameters")
    holds_values = isinstance(parameters, dict) and not any(
        isinstance(each, dict) and "type" in each for each in parameters.values()
    )
    if not root.entries:
        reader.report("the template is empty", start, advice)
    elif "resources" not in root.entries and (
        holds_values or any(key in root.entries for key in _ONLY_IN_ENVIRONMENTS)
    ):
        reader.report("this is an environment, not a template", start, "Pass it with -e.")
    else:
        if not nearest(LATEST.version_key, root.entries):  # else the unknown section is reported
            reader.report(f"the template has no {LATEST.version_key}", start, advice)
        elif "resources" not in root.entries:
            reader.versioned_keys(root, LATEST, "sections", "a template")
        return LATEST if "resources" in root.entries else None
    return None


class _Sections:
    def __init__(self, template: Template, root: MapNode, reader: SectionReader) -> None:
        self.template = template
        self.version = template.version
        self.root = root
        self.reader = reader
        parameters, resources = (
            data if isinstance(data := root.value.get(self.version.spelt(name)), dict) else {}
            for name in ("parameters", "resources")
        )
        around = Surroundings(self.version, parameters, resources, root.value.get("Mappings") or {})
        self.parser = Parser(around, template.diagnostics)

    def read(self) -> None:
        template, version, reader = self.template, self.version, self.reader
        reader.versioned_keys(self.root, version, "sections", "a template")
        template.description = self.root.value.get(version.spelt("description"))
        for name, span, node in self._entries("parameters"):
            parameter = read_parameter(name, span, node, version, reader)
            template.parameters[name] = parameter._replace(limits=template.limits)
        if (groups := self.root.entries.get("parameter_groups")) and groups.value:
            known = [*template.parameters, *version.pseudo_parameters]
            template.parameter_groups = read_groups(groups, known, reader)
        for name, _, node in self._entries("conditions"):
            template.conditions[name] = self._condition(node, is_definition=True)
        for name, span, node in self._entries("resources"):
            template.resources[name] = self._resource(name, span, node)
        for name, span, node in self._entries("outputs"):
            template.outputs[name] = self._output(name, span, node)

    def _entries(self, section: str) -> Iterator[tuple[str, Span, YamlNode]]:
        key = self.version.spelt(section)
        # A section in the wrong case is reported already. Reading it spares the echoes.
        node = self.root.entries.get(key) or self.root.entries.get(key.swapcase()[0] + key[1:])
        if node is None or (not node.value and section != "conditions"):
            return
        if entries := self.reader.map(node, f"the section {key!r}"):
            for name, entry in entries.entries.items():
                yield name, entries.keys[name].span, entry

    def _condition(self, node: YamlNode, is_definition: bool = False) -> Expr:
        expr = self.parser.condition(node)
        if is_written_as(expr, bool) or (isinstance(node.value, str) and not is_definition):
            return Condition(expr, self.version, is_definition)
        self.template.diagnostics.append(not_a_condition(expr, self.version))
        return Malformed(node)

    def _field(self, node: MapNode, key: str, allowed: tuple[str, ...]) -> YamlNode | None:
        spelt = self.version.spelt(key)
        return node.entries.get(spelt) if spelt in allowed else None

    def _resource(self, name: str, span: Span, node: YamlNode) -> ResourceDef:
        what = f"the resource {name!r}"
        reader, version = self.reader, self.version
        if "/" in name:
            reader.report(f"{what} cannot have a / in its name", span)
        if name in self.template.parameters:
            reader.report(f"{what} has the name of a parameter", span, "Rename one of them.")
        if not isinstance(node, MapNode):
            reader.wrong_kind(node, what, "a map with a type")
            return ResourceDef(name, span, _PLACEHOLDER_TYPE, span, malformed=True)
        severity: Severity = "error" if version.format == "hot" else "warning"
        reader.versioned_keys(node, version, "resource_keys", what, severity)
        written = self._field(node, "condition", version.resource_keys)
        condition = self._condition(written) if written else None

        def field(key: str, kind: type) -> Expr | None:
            written = self._field(node, key, version.resource_keys)
            if written is None:
                return None
            expr = self.parser.value(written, guarded=condition is not None)
            if isinstance(expr, Whole) or is_written_as(expr, kind):
                return expr
            reader.wrong_kind(written, f"{key} of {what}", "a map" if kind is dict else "a string")
            return None

        properties = field("properties", dict)
        type_node = self._type(node, span, what)
        unread = properties is None and version.spelt("properties") in node.entries
        description = field("description", str)
        resource = ResourceDef(
            name,
            span,
            type_node.value if type_node else _PLACEHOLDER_TYPE,
            type_node.span if type_node else span,
            properties,
            field("metadata", dict),
            field("update_policy", dict),
            field("deletion_policy", str),
            field("external_id", str),
            condition,
            self._depends_on(self._field(node, "depends_on", version.resource_keys), what),
            description.node.value if description and description.constant else None,
            malformed=type_node is None or unread,
        )
        self._check_policies(resource, what)
        return resource

    def _type(self, resource: MapNode, span: Span, what: str) -> YamlNode | None:
        node = resource.entries.get(self.version.spelt("type"))
        if node is None or node.value == "":
            self.reader.report(f"{what} needs a type", span)
        elif not isinstance(node.value, str):
            self.reader.wrong_kind(node, f"the type of {what}", "a string")
        else:
            return node
        return None

    def _depends_on(self, node: YamlNode | None, what: str) -> tuple[tuple[str, Span], ...]:
        if node is None:
            return ()
        names: dict[str, Span] = {}
        for item in node.items if isinstance(node, ListNode) else [node]:
            if isinstance(item.value, str):
                names.setdefault(item.value, item.span)
            else:
                self.reader.wrong_kind(item, f"what {what} depends on", "a resource's name")
        return tuple(names.items())

    def _check_policies(self, resource: ResourceDef, what: str) -> None:
        policy = resource.deletion_policy
        if policy and policy.constant and policy.node.value not in self.version.deletion_policies:
            advice = version_help(self.version, "deletion_policies", policy.node.value)
            self.reader.report(f"{what} has an unknown deletion policy", policy.span, advice)
        if resource.external_id and resource.depends_on:
            message = f"{what} is external, so it cannot depend on another"
            self.reader.report(message, resource.depends_on[0][1])

    def _output(self, name: str, span: Span, node: YamlNode) -> OutputDef:
        what = f"the output {name!r}"
        version = self.version
        key = version.spelt("value")
        if not isinstance(node, MapNode) or key not in node.entries:
            self.reader.report(f"{what} needs a {key}", span, f"Write {name}: {{{key}: ...}}")
            return OutputDef(name, span, Malformed(node))
        # Heat looks at these keys only when the template is nested.
        self.reader.versioned_keys(node, version, "output_keys", what, "warning")
        written = self._field(node, "condition", version.output_keys)
        condition = self._condition(written) if written and written.value is not None else None
        value = self.parser.value(node.entries[key], guarded=condition is not None)
        return OutputDef(name, span, value, node.value.get(version.spelt("description")), condition)
