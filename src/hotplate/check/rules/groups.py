"""Placeholders that no group fills in, and removals that name no member."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import UUID
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import Unknown, Value
from hotplate.tree.definition import Path

_GROUP = "OS::Heat::ResourceGroup"
_INDEX = "%index%"
_MOST_REPORTED = 20  # for one resource


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for group in model.of_type(_GROUP):
        yield from _removals(model, group)
        yield from _shadowed(group)
    if any(_INDEX in text for text in model.program.bundle.files.values()):
        for resource in model.made:
            yield from _unfilled(model, resource)


def _removals(model: CheckModel, group: Resource) -> Iterator[Diagnostic]:
    member = next(iter(group.node.child.nodes.values()), None) if group.node.child else None
    if member is None or not _is_known_by_uuid(model.resources.get(member.address)):
        return
    for at, policy in maps_in(group.properties["removal_policies"]):
        listed = policy["resource_list"]
        for index, entry in enumerate(listed) if isinstance(listed, list) else ():
            if isinstance(entry, str) and entry and not (entry.isdecimal() or UUID.search(entry)):
                shown = group.shown(entry, "removal_policies")
                message = f"{shown!r} is neither a member's number nor its id, so it is ignored"
                advice = "Name a member by its number, as in '0'."
                path = ("removal_policies", at, "resource_list", index)
                yield group.warning("removal-misses", message, path, advice)


def _is_known_by_uuid(member: Resource | None) -> bool:
    """Whether a member's reference is an id, and not a key pair's name or an OS::stack_id."""
    if member is None:
        return False
    kind, scope = member.node.target.kind, member.node.child
    if kind is not None:
        return kind.reference.id_of not in (None, "nova.keypair")
    stand_in = getattr(scope, "outputs", {}).get("OS::stack_id")
    return stand_in is None or getattr(stand_in.value, "origin", None) is not None


def _shadowed(group: Resource) -> Iterator[Diagnostic]:
    definition, placeholder = group.properties["resource_def"], group.properties["index_var"]
    if not isinstance(definition, dict) or definition["type"] != _GROUP:
        return
    inner = definition.get("properties")
    if not isinstance(inner, dict) or inner.get("index_var", _INDEX) != placeholder:
        return
    at = ("resource_def", "properties", "resource_def")
    for path in _paths_to(placeholder, inner.get("resource_def"), at):
        message = (
            f"the outer group fills in {placeholder}, so all members of an inner one are alike"
        )
        advice = "Give one of the groups its own index_var."
        yield group.warning("index-not-filled", message, path, advice)


def _unfilled(model: CheckModel, resource: Resource) -> Iterator[Diagnostic]:
    target, written = resource.node.target, resource.written
    # An embedded stack's template and arguments are judged where its resources use them.
    if target.nests or (target.kind and target.kind.accepts_anything):
        return
    # A value is often kept for a group to fill in later.
    if resource.type == "OS::Heat::Value" and (
        written is None or not written.constant or _feeds_a_stack(model, resource)
    ):
        return
    properties = resource.properties
    if resource.node.definition and written and isinstance(written.node.value, dict):
        # Text that is not known yet is judged as it is written, unless a call replaces the word.
        properties = properties | {
            name: str(given)
            for name, given in written.node.value.items()
            if isinstance(properties.get(name), Unknown) and f"{_INDEX!r}:" not in str(given)
        }
    for path in islice(_paths_to(_INDEX, properties, ()), _MOST_REPORTED):
        message = f"nothing fills in {_INDEX} here, so it stays as it is"
        advice = (
            f"Only a ResourceGroup does, in the values of its resource_def, and only if its"
            f" index_var is {_INDEX}. Pass the number to a member's template as a parameter."
        )
        yield resource.warning("index-not-filled", message, path, advice)


def _feeds_a_stack(model: CheckModel, resource: Resource) -> bool:
    return any(each.node.target.nests for each in model.given(resource))


def _paths_to(placeholder: Value, value: Value, at: Path) -> Iterator[Path]:
    if isinstance(value, str):
        if isinstance(placeholder, str) and placeholder in value:
            yield at
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths_to(placeholder, key, (*at, key))
            yield from _paths_to(placeholder, item, (*at, key))
