"""Names of images, flavors, networks and the like that the cloud does not know."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hotplate.check.model import CheckModel
from hotplate.errors import HotplateError
from hotplate.language.constraints import CustomConstraint
from hotplate.language.diagnostics import Diagnostic


class CloudName(NamedTuple):
    kind: str  # as in "glance.image"
    name: str


def names_in(model: CheckModel) -> set[CloudName]:
    """What must exist before the stack does: all that it names and does not make."""
    return {name for name, _ in _uses(model)}


def check(model: CheckModel, absent: Mapping[CloudName, HotplateError]) -> Iterator[Diagnostic]:
    for name, found in _uses(model) if absent else ():
        if name in absent:
            error = absent[name]
            if found.value is not None:
                found = found._replace(message=error.message[0].lower() + error.message[1:])
            yield found._replace(help=error.advice, value=None)


def _uses(model: CheckModel) -> Iterator[tuple[CloudName, Diagnostic]]:
    """Each use, with a finding that keeps the name to itself. It has a `value` unless it must."""
    used = set()
    for resource, kind, value, path in model.namings:
        if isinstance(value, str) and (kind, value) not in model.makers:
            used.add((kind, value))
            found = resource.error("no-such-object", _unnamed(kind), path)
            shown = None if resource.is_secret else value
            yield CloudName(kind, value), found._replace(value=shown)
    for scope in model.scopes[:1]:
        for parameter in scope.template.parameters.values():
            given = scope.parameters[parameter.name]
            is_hidden = scope.tree.secrecy.hides(scope.template, parameter.name)
            for constraint in parameter.constraints:
                if not (isinstance(constraint, CustomConstraint) and constraint.needs_cloud):
                    continue
                for value in given if isinstance(given, list) else [given]:
                    if value and isinstance(value, str) and (constraint.name, value) not in used:
                        shown = None if is_hidden else value
                        message = _unnamed(constraint.name)
                        found = Diagnostic("no-such-object", message, parameter.span, "", shown)
                        yield CloudName(constraint.name, value), found


def _unnamed(kind: str) -> str:
    return f"the cloud has no single {kind.rpartition('.')[2].replace('_', ' ')} of this name"
