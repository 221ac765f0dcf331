"""A template mapped for one resource must be able to stand in for its type's own."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, TemplateError
from hotplate.language.template import Template
from hotplate.tree.scope import Node


def check(model: CheckModel) -> Iterator[Diagnostic]:
    if not model.program.environment.registry.has_resource_entries:
        return
    for each in model.resources.values():
        node, provider = each.node, each.node.target.template
        if provider and provider.readable and (facade := _facade_of(model, node)):
            advice = f"Give {provider.file} the interface of {facade.file}."
            for message in _mismatches(node.type_name, facade, provider):
                yield each.error("facade-mismatch", message, node.type_span, advice)


def _facade_of(model: CheckModel, node: Node) -> Template | None:
    """The template that the type has for every other resource, if it has one."""
    registry, scope = model.program.environment.registry, node.scope
    try:
        name, is_template = registry.resolve(node.type_name, (), scope.file, scope.within)
    except TemplateError:
        return None
    facade = model.program.template(name) if is_template and name != node.target.name else None
    return facade if facade and facade.readable else None


def _mismatches(type_name: str, facade: Template, provider: Template) -> Iterator[str]:
    """In Heat's words, which its integration tests match."""
    for name, parameter in facade.parameters.items():
        if not parameter.has_default and name not in provider.parameters:
            yield f"Required property {name} for facade {type_name} missing in provider"
    for name in facade.outputs:
        if name not in provider.outputs:
            yield f"Attribute {name} for facade {type_name} missing in provider"
