"""The catalog of resource types."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

from hotplate.catalog import Property, ResourceType, resource_type, type_names
from hotplate.catalog.descriptions import Descriptions, descriptions_of
from hotplate.cli.options import format_option
from hotplate.cli.terminal import paint, say, say_json, table
from hotplate.errors import NotFoundError
from hotplate.language.spelling import suggestion
from hotplate.language.types import describe


def _names(ctx: click.Context, argument: click.Parameter, start: str) -> list[str]:
    return [name for name in type_names() if name.lower().startswith(start.lower())]


@click.command()
@click.argument("name", metavar="[TYPE]", required=False, shell_complete=_names)
@format_option
def types(name: str | None, format: str) -> None:
    """List resource types, or show a TYPE's properties and attributes.

    `check` knows every type. `up` refuses one that is not deployable before it makes anything.
    """
    if name is None:
        items = [_overview(each, kind) for each in type_names() if (kind := resource_type(each))]
        if format == "json":
            say_json(items)
        else:
            rows = ([i["name"], "yes" if i["deployable"] else "no", i["support"]] for i in items)
            say(*table(["NAME", "DEPLOYABLE", "SUPPORT"], rows))
    elif (kind := resource_type(name)) is None:
        advice = suggestion(name, type_names(), "`hotplate types` lists them.")
        raise NotFoundError(f"there is no resource type {name}", advice)
    elif format == "json":
        schemas = {key: kind.raw.get(key, {}) for key in ("properties", "attributes")}
        words = descriptions_of(kind.name)._asdict()
        say_json({**_overview(kind.name, kind), **schemas, "descriptions": words})
    else:
        say(*_description(kind))


def _overview(name: str, kind: ResourceType) -> dict[str, Any]:
    from hotplate.plan.stack_state import is_deployable

    deployable = is_deployable(kind.name)
    support = "retired" if kind.retired else kind.support.status.lower()
    return {"name": name, "deployable": deployable, "support": support}


def _description(kind: ResourceType) -> Iterator[str]:
    overview = _overview(kind.name, kind)
    deployable = "deployable" if overview["deployable"] else "not deployable"
    yield f"{paint(kind.name, bold=True)} ({overview['support']}, {deployable})"
    words = descriptions_of(kind.name)
    if words.summary:
        yield words.summary
    if properties := list(_property_rows(kind.properties, words)):
        yield from ("", *table(["PROPERTY", "TYPE", "NOTES"], properties))
    attributes = [
        [name, describe(each.type), words.of_attribute(name)]
        for name, each in kind.attributes.items()
    ]
    if attributes:
        yield from ("", *table(["ATTRIBUTE", "TYPE", "NOTES"], attributes))


def _property_rows(
    schema: Mapping[str, Property], words: Descriptions, above: tuple[str, ...] = ()
) -> Iterator[list[str]]:
    translations = getattr(schema, "translations", {})
    for name, each in schema.items():
        notes = list(_notes(each))
        if (retired := translations.get(name)) and retired.new_name:
            notes = [f"retired: use {retired.new_name}"]
        kind = f"list of {each.items.kind}" if each.items else each.kind
        text, facts = words.of_property((*above, name)), "; ".join(notes)
        yield [
            "  " * len(above) + name,
            kind,
            f"{text} ({facts})" if text and facts else text or facts,
        ]
        if inner := (each.items or each).schema:
            yield from _property_rows(inner, words, (*above, name))


def _notes(schema: Property) -> Iterator[str]:
    flags = {
        "required": schema.required,
        "updates in place": schema.update_allowed,
        "cannot change": schema.immutable,
        "not implemented": not schema.implemented,
        "deprecated": schema.support.status in ("DEPRECATED", "HIDDEN"),
        f"names a {schema.id_of}": schema.id_of,
        f"default {json.dumps(schema.default)}": schema.default is not None,
    }
    yield from (text for text, holds in flags.items() if holds)
    for constraint in schema.constraints:
        if constraint.definition != schema.id_of:
            yield f"{constraint.key} {json.dumps(constraint.definition)}"
