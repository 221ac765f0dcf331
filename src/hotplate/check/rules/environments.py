"""Entries of an environment that apply to nothing, which Heat ignores in silence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from hotplate.address import ROOT, Address
from hotplate.catalog import resource_type, type_names
from hotplate.check.model import CheckModel
from hotplate.language.bundle import TEMPLATE_SUFFIXES
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.registry import Entry, Level, based, missing_file
from hotplate.language.spelling import nearest, suggestion
from hotplate.tree.scope import Node, TemplateScope

_MOST_SUGGESTIONS = 20  # an environment with more strays than this is shared between stacks


def check(model: CheckModel) -> Iterator[Diagnostic]:
    if model.program.environment.documents and model.program.root.readable:
        yield from _parameter_defaults(model)
        yield from _registry(model)
        yield from _resource_levels(model, model.program.environment.registry.top, [ROOT])


def _parameter_defaults(model: CheckModel) -> Iterator[Diagnostic]:
    environment = model.program.environment
    declared = {name for each in model.templates.values() for name in each.parameters}
    strays = [
        name
        for name in environment.parameter_defaults
        if name not in declared and model.program.declared_type(name) is None
    ]
    for name in strays if model.whole else ():
        message = f"no template has the parameter {name!r}, so this default is never used"
        near = declared if len(strays) <= _MOST_SUGGESTIONS else ()
        advice = suggestion(name, near, "Remove it, unless another stack shares this file.")
        yield warning(
            "unused-default", message, environment.spans["parameter_defaults", name], advice
        )


def _registry(model: CheckModel) -> Iterator[Diagnostic]:
    """Entries that nearly match a type in use. A registry may offer more than a stack uses."""
    entries = model.program.environment.registry.top.entries
    used = {each.node.type_name for each in model.resources.values()}
    used |= {entry.target for entry in entries.values()}
    unmapped = used.difference(entries)
    for name, entry in entries.items():
        if entry.span is None or name in used or name.endswith("*"):
            continue
        if resource_type(name) is None and (meant := _slip_of(name, unmapped)):
            message = f"no resource has the type {name}, so this entry is never used"
            yield warning("unused-mapping", message, entry.span, f"Did you mean {meant}?")
        yield from _dead_end(model, entry, entries)


def _slip_of(name: str, types: set[str]) -> str | None:
    """The type that a name misspells. Only the part that differs counts: families are alike."""
    parts = name.split("::")
    for other in sorted(types):
        theirs = other.split("::")
        if len(theirs) == len(parts):
            differing = [pair for pair in zip(parts, theirs, strict=True) if pair[0] != pair[1]]
            if len(differing) == 1:
                mine, meant = differing[0]
                if abs(len(mine) - len(meant)) <= 2 and nearest(mine, [meant]):
                    return other
    return None


def _dead_end(
    model: CheckModel, entry: Entry, entries: Mapping[str, Entry]
) -> Iterator[Diagnostic]:
    assert entry.span is not None
    bundle, target = model.program.bundle, entry.target
    if target.endswith(TEMPLATE_SUFFIXES):
        reference = based(target, entry.base_url)
        if bundle.origin and bundle.locate(reference, entry.span.file) is None:
            yield missing_file(bundle, reference, entry.span).as_warning()
    elif resource_type(target) is None and not any(fnmatchcase(target, key) for key in entries):
        message = f"{entry.name} is mapped to {target}, and there is no such type"
        yield warning("unknown-type", message, entry.span, suggestion(target, type_names()))


def _resource_levels(
    model: CheckModel, level: Level, stacks: Sequence[Address]
) -> Iterator[Diagnostic]:
    """Hooks, restrictions and mappings under `resources`, which go by resources' names."""
    if not level.resources:
        return
    inside = [each.node for each in model.resources.values() if each.node.address.parent in stacks]
    names = {node.name for node in inside}
    # The members of a group come and go, and a stack that was not opened may hold anything.
    all_known = all(isinstance(_scope_at(model, stack), TemplateScope) for stack in stacks)
    for pattern, inner in level.resources.items():
        matched = [node.address for node in inside if fnmatchcase(node.name, pattern)]
        if matched:
            yield from _resource_levels(model, inner, matched)
            yield from _other_types(inner, [model.resources[each].node for each in matched])
        elif all_known and inner.span is not None:
            message = f"no resource here is named {pattern!r}, so this entry is never used"
            yield warning("unused-mapping", message, inner.span, suggestion(pattern, names))


def _other_types(level: Level, nodes: Sequence[Node]) -> Iterator[Diagnostic]:
    if any(node.target.nests for node in nodes):
        return  # the entry may be for what is inside
    types = {node.type_name for node in nodes} | {each.target for each in level.entries.values()}
    for name, entry in level.entries.items():
        if name not in types and entry.span is not None and not name.endswith("*"):
            message = f"{nodes[0].name!r} does not have the type {name}, so this is never used"
            advice = f"Its type is {nodes[0].type_name}."
            yield warning("unused-mapping", message, entry.span, advice)


def _scope_at(model: CheckModel, address: Address) -> object:
    return model.resources[address].node.child if address else model.scopes[0]
