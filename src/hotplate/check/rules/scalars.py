"""Bare text that YAML reads as a number or a boolean, and that never gets its spelling back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeGuard

from hotplate.check.model import CheckModel, Resource
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.expressions import Expr, MapExpr
from hotplate.language.functions.replace import StrReplace
from hotplate.language.nodes import ListNode, ScalarNode, YamlNode
from hotplate.language.values import Value, show

_TEXT_TYPES = ("string", "comma_delimited_list")
_MAPS_OF_TEXT = ("metadata", "input_values")
_SURPRISING_ANYWHERE = re.compile(r"\d+(:\d+)+|[1-9]\d*\.\d*[1-9]0")  # 22:22 and 1.10
_LEADING_ZERO = re.compile(r"0\d+")


def check(model: CheckModel) -> Iterator[Diagnostic]:
    changed = {node for node in model.written if _is_respelt(node)}
    if not changed:
        return
    wrong = {node for node in changed if _SURPRISING_ANYWHERE.fullmatch(node.text)}
    wrong |= changed.intersection(_where_text_is_wanted(model))
    numbers = changed.intersection(_given_to(model, "number"))
    wrong = (wrong - numbers) | {node for node in numbers if _LEADING_ZERO.fullmatch(node.text)}
    for node in wrong:
        kind = "boolean" if isinstance(node.value, bool) else "number"
        advice = "Put it in quotes to keep it as it is written."
        if model.secrets.covers(node.span):
            message = f"YAML reads this as a {kind}"
        else:
            message = f"YAML reads {node.text} as the {kind} {show(node.value)}"
        yield warning("retyped-scalar", message, node.span, advice)


def _is_respelt(node: YamlNode) -> TypeGuard[ScalarNode]:
    return (
        isinstance(node.value, int | float)
        and isinstance(node, ScalarNode)
        and str(node.value).lower() != node.text.lower()
    )


def _where_text_is_wanted(model: CheckModel) -> Iterator[YamlNode]:
    yield from _given_to(model, *_TEXT_TYPES)
    for _, call in model.calls():
        if isinstance(call, StrReplace) and isinstance(call.params, MapExpr):
            yield from (entry.node for entry in call.params.entries.values())
    for resource in model.resources.values():
        if (written := resource.written) is not None:
            yield from _text_properties(resource, written)


def _given_to(model: CheckModel, *types: str) -> Iterator[YamlNode]:
    for node in model.values_of_parameters(*types):
        yield from node.items if isinstance(node, ListNode) else [node]


def _text_properties(resource: Resource, written: Expr) -> Iterator[YamlNode]:
    if (template := resource.node.target.template) is not None:
        for name, parameter in template.parameters.items():
            if parameter.type == "string" and (given := written.part(name)):
                yield given.node
    else:
        yield from _turned_into_text(resource.properties, written)
        for name in _MAPS_OF_TEXT:
            if isinstance(given := written.part(name), MapExpr):
                yield from (entry.node for entry in given.entries.values())


def _turned_into_text(value: Value, written: Expr) -> Iterator[YamlNode]:
    if isinstance(value, str):
        yield written.node
    elif isinstance(value, dict | list) and value is not written.node.value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if part := written.part(key):
                yield from _turned_into_text(item, part)
