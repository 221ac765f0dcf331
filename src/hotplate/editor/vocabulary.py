"""Each kind of name that a template can hold, with what there is to say about it."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from hotplate.catalog import Property, ResourceType, resource_type, type_names
from hotplate.catalog.descriptions import descriptions_of
from hotplate.drivers.base import Driver, Effect
from hotplate.editor.places import Place, Step
from hotplate.editor.project import FileContext
from hotplate.language.bundle import TEMPLATE_SUFFIXES
from hotplate.language.constraints import AllowedValues, Constraint
from hotplate.language.diagnostics import Span
from hotplate.language.functions import FUNCTIONS
from hotplate.language.nodes import MapNode
from hotplate.language.parameters import Parameter
from hotplate.language.template import Template
from hotplate.language.types import describe, type_of
from hotplate.language.values import Unknown, Value, show
from hotplate.plan.stack_state import driver_of_type
from hotplate.tree.reader import evaluate, output
from hotplate.tree.scope import Node, TemplateScope

Kind = Literal[
    "attribute",
    "condition",
    "file",
    "function",
    "keyword",
    "parameter",
    "property",
    "resource",
    "type",
    "value",
]
_MOST_KEYS = 12
_NAMED = 8
_VERBS = {  # the harshest first
    Effect.REFUSE: "is refused by {}",
    Effect.REPLACE: "replaces {}",
    Effect.REBUILD: "rebuilds {}, which loses its contents",
    Effect.UPDATE: "updates {} in place",
}


class Symbol(NamedTuple):
    """A name that can be written, with what the editor shows about it."""

    name: str
    kind: Kind
    detail: str = ""  # its type, in words
    notes: Sequence[str] = ()  # paragraphs of plain text
    span: Span | None = None  # where it is defined
    on_hover: Callable[[], Iterable[str]] = tuple  # notes that are too slow for a list of names
    is_key: bool = False  # though it is typed where YAML sees a value
    required: bool = False
    offered: bool = True  # by completion: a retired name is explained, and not proposed

    def typed(self, value: Value) -> Symbol:
        return self._replace(detail=in_words(value))


def in_words(value: Value) -> str:
    """The type of a value, and never the value, which may be a secret."""
    of = type_of(value)
    keys = list(map(str, (of.item if of.kind == "list" and of.item else of).keys or ()))
    listed = ", ".join(keys[:_MOST_KEYS]) + (", ..." if len(keys) > _MOST_KEYS else "")
    return f"{describe(of)} with the keys {listed}" if keys else describe(of)


def keywords(names: Iterable[str], *, is_key: bool = False) -> Iterator[Symbol]:
    return (Symbol(name, "keyword", is_key=is_key) for name in names)


def declared(symbols: Iterable[Symbol], place: Place) -> Iterator[Symbol]:
    """The symbol that is being declared, which hover explains and completion does not offer."""
    return (each._replace(offered=False) for each in symbols if each.name == place.word)


def _notes(*notes: object) -> list[str]:
    return [str(each).strip() for each in notes if each]


def _rules(constraints: Iterable[Constraint]) -> str:
    return "; ".join(f"{each.key} {json.dumps(each.definition)}" for each in constraints)


def parameters(
    context: FileContext, template: Template, *, with_pseudo: bool = False
) -> Iterator[Symbol]:
    for name, each in template.parameters.items():
        default = each.has_default and f"Default: {'hidden' if each.hidden else show(each.default)}"
        yield Symbol(
            name,
            "parameter",
            describe(each.value_type),
            _notes(each.description, default, _rules(each.constraints)),
            each.span,
            partial(_effect_of_parameter, context, template, name),
            required=not each.has_default,
        )
    for name in template.version.pseudo_parameters if with_pseudo else ():
        yield Symbol(name, "parameter", "a string")


def values_of(parameter: Parameter) -> Iterator[Symbol]:
    allowed = (each for each in parameter.constraints if isinstance(each, AllowedValues))
    return literals(parameter.type, allowed)


def literals(kind: str, allowed: Iterable[AllowedValues]) -> Iterator[Symbol]:
    listed = [value for each in allowed for value in each.definition]
    for value in [True, False] if kind == "boolean" else listed:
        yield Symbol(value if isinstance(value, str) else json.dumps(value), "value")


def resources(context: FileContext) -> Iterator[Symbol]:
    for name, each in context.template.resources.items():
        node = context.node(name)
        kind = node and node.target.kind
        gives = kind and f"get_resource gives {describe(kind.reference)}."
        yield Symbol(name, "resource", each.type, _notes(each.description, gives), each.span)


def conditions(context: FileContext) -> Iterator[Symbol]:
    root, key = context.document, context.template.version.spelt("conditions")
    section = root.entries.get(key) if isinstance(root, MapNode) else None
    for name, written in section.keys.items() if isinstance(section, MapNode) else ():
        yield Symbol(name, "condition", "a boolean", span=written.span)


def outputs(scope: TemplateScope) -> Iterator[Symbol]:
    for name, each in scope.template.outputs.items():
        detail = in_words(output(scope, name).value)
        yield Symbol(name, "attribute", detail, _notes(each.description), each.span)


def attributes(kind: ResourceType) -> Iterator[Symbol]:
    for name, each in kind.attributes.items():
        live = each.live and "It changes by itself, and is read anew in every operation."
        offered = each.support.status != "HIDDEN"
        notes = _notes(descriptions_of(kind.name).of_attribute(name), live)
        yield Symbol(name, "attribute", describe(each.type), notes, offered=offered)


def properties(
    schema: Mapping[str, Property], path: Sequence[Step], node: Node | None
) -> Iterator[Symbol]:
    """The properties of the map at `path`. An update policy has no `node`: it changes nothing."""
    translations = getattr(schema, "translations", {})
    for name, each in schema.items():
        successor = translations[name].new_name if name in translations else None
        notes = _notes(
            node and descriptions_of(node.kind.name).of_property((*path, name)),
            each.required and "Required.",
            successor and f"Retired: use {successor}.",
            each.default is not None and f"Default: {show(each.default)}",
            _rules(rule for rule in each.constraints if rule.definition != each.id_of),
            node and _effect_of_property(node, str(path[0]) if path else name),
        )
        named = each.id_of and each.kind == "string" and each.id_of.partition(".")[2]
        yield Symbol(
            name,
            "property",
            f"the name or id of a {named.replace('_', ' ')}" if named else describe(each.type),
            notes,
            is_key=True,
            required=each.required,
            offered=each.implemented and each.support.status != "HIDDEN" and not successor,
        )


def functions(context: FileContext, place: Place) -> Iterator[Symbol]:
    version = context.template.version
    in_condition = version.spelt("conditions") == place.path[0] or "condition" in place.path[2:3]
    for name in version.condition_functions if in_condition else version.functions:
        form = f"{name}: {FUNCTIONS[name].form}"
        yield Symbol(name, "function", _result(context, place, name), [form])


def _result(context: FileContext, place: Place, name: str) -> str:
    """The type of the call that is written at the place."""
    if name != place.word or context.scope is None:
        return ""
    calls = context.model.outline(context.scope.template).calls
    call = next((each for each in calls if each.node.span == place.around[-1].span), None)
    return in_words(evaluate(context.scope, call).value) if call else ""


def types(context: FileContext, written: Node | None) -> Iterator[Symbol]:
    """First the type of the resource at the cursor, as the registry has resolved it."""
    if written is not None and not written.target.fault:
        yield _resolved_type(written)
    for name, entry in context.program.environment.registry.top.entries.items():
        if entry.span is not None and not name.endswith("*"):
            yield Symbol(name, "type", entry.target, span=entry.span)
    yield from (each for each in files(context, "") if each.name.endswith(TEMPLATE_SUFFIXES))
    for name in type_names():
        if (kind := resource_type(name)) is not None:
            yield _built_in(name, kind)


def _resolved_type(node: Node) -> Symbol:
    if (template := node.target.template) is None:
        return _built_in(node.type_name, node.kind)
    notes = _notes(
        template.description,
        template.parameters and f"Properties: {', '.join(template.parameters)}",
        template.outputs and f"Attributes: {', '.join(template.outputs)}",
    )
    return Symbol(
        node.type_name, "type", f"the template {template.file}", notes, Span(template.file)
    )


def _built_in(name: str, kind: ResourceType) -> Symbol:
    notes = _notes(
        descriptions_of(kind.name).summary,
        kind.retired and "Retired: it creates nothing.",
        kind.support.substitute and f"Its successor is {kind.support.substitute}.",
        kind.properties.required and f"Required: {', '.join(kind.properties.required)}",
        kind.attributes and f"Attributes: {', '.join(kind.attributes)}",
    )
    offered = not kind.retired and kind.support.status != "HIDDEN"
    detail = kind.name if kind.name != name else f"a {kind.service or 'built-in'} resource"
    return Symbol(name, "type", detail, notes, offered=offered)


def files(context: FileContext, written: str) -> Iterator[Symbol]:
    """The file that is named, and those beside the open one."""
    if found := context.program.bundle.locate(written, context.file):
        yield Symbol(written, "file", span=Span(found))
    with suppress(OSError):
        for path in sorted(context.path.parent.iterdir()):
            if path != context.path and not path.name.startswith(".") and path.is_file():
                name = posixpath.join(posixpath.dirname(context.file), path.name)
                yield Symbol(path.name, "file", span=Span(name))


def _effect(node: Node, name: str) -> Effect:
    """What a change of one property does, as the driver judges it among the others."""
    kind = node.kind
    given = node.resolved.properties if node.resolved else {}
    driver = driver_of_type(kind.name) or Driver()
    return driver.effect(kind, name, given, {**given, name: Unknown()})


def _effect_of_property(node: Node, name: str) -> str:
    return f"A change {_VERBS[_effect(node, name)].format('the resource')}."


def _effect_of_parameter(context: FileContext, template: Template, name: str) -> Iterator[str]:
    """What a change does to the resources that a parameter flows into, but not beyond them."""
    if template.parameters[name].immutable:
        yield "It is immutable: a change is refused."
        return
    harshest: dict[str, Effect] = {}
    for resource in context.model_from(template).made:
        node, resolved = resource.node, resource.resolved
        passed_on = node.target.group.properties_path[:1] if node.target.group else ()
        fed = (key for key in resolved.properties if name in resolved.trace_at((key,)))
        if effects := [_effect(node, key) for key in fed if key not in passed_on]:
            harshest[_label(node)] = max(effects, key=lambda each: each.value)
    for effect, verb in _VERBS.items():
        if labels := [label for label, each in harshest.items() if each is effect]:
            rest = f" and {len(labels) - _NAMED} more" if len(labels) > _NAMED else ""
            yield f"A change {verb.format(', '.join(labels[:_NAMED]) + rest)}."


def _label(node: Node) -> str:
    """Its address, with a star for the members of a group."""
    own = node.name if node.definition else "*"
    return own if node.scope.owner is None else f"{_label(node.scope.owner)}/{own}"
