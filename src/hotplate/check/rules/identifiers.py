"""The id of one kind of object, where another kind is wanted."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.survey import Resource, Survey
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.types import describe, id_of
from hotplate.language.values import Unknown
from hotplate.tree.scope import TemplateScope

_STACK = "heat.stack"


def check(survey: Survey) -> Iterator[Diagnostic]:
    for resource, wanted, value, path in survey.namings:
        if not isinstance(value, Unknown):
            continue
        given = (value.type.item or value.type).id_of
        if given is None or given == wanted:
            continue
        source = survey.origin(value)
        what = f"is given {describe(id_of(given))}"
        if source is not None:
            what = f"{source.label} is {describe(id_of(given)).removeprefix('the id of ')}"
        name = next(step for step in reversed(path) if isinstance(step, str))
        message = f"{name} needs {describe(id_of(wanted))}, but {what}"
        yield resource.error("wrong-id", message, path, _advice(source, given))


def _advice(source: Resource | None, given: str) -> str:
    if source is None or given != _STACK:
        return "Refer to a resource of the kind that is needed."
    if isinstance(source.node.child, TemplateScope):
        return (
            f"get_resource gives the id of a nested template's stack. Give {source.node.type_name}"
            " the output OS::stack_id to stand in for it, or read an output with get_attr."
        )
    return f"For one member's id, write get_attr: [{source.node.name}, resource.0]"
