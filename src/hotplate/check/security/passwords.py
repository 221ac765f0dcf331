"""Passwords that are not hidden, that the templates hold, or that Nova is given."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.catalog.secrets import SECRET_PROPERTIES
from hotplate.check.model import CheckModel
from hotplate.check.security.names import names_a_secret
from hotplate.check.topology import SERVER
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.parameters import Parameter


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for template in model.templates.values():
        for parameter in template.parameters.values():
            if parameter.type == "string" and names_a_secret(parameter.name):
                # Its default may stand on the same line, and nothing masks one that is not hidden.
                yield from (each._replace(quotable=parameter.hidden) for each in _of(parameter))
    for each in model.of_type(*SECRET_PROPERTIES):
        for name in SECRET_PROPERTIES[each.type]:
            written = each.written_at((name,))
            if written is not None and written.constant and written.node.value:
                message = f"the {name} of {each.label} is written in the template"
                advice = "Take it from a hidden parameter, or from an OS::Heat::RandomString."
                yield each.error("hardcoded-password", message, (name,), advice)
    for server in model.of_type(SERVER):
        if server.properties.get("admin_pass"):
            message = f"{server.label} has a password for its administrator"
            advice = "Remove admin_pass, and log in with the key of key_name."
            yield server.warning("admin-password", message, ("admin_pass",), advice)


def _of(parameter: Parameter) -> Iterator[Diagnostic]:
    name, span = parameter.name, parameter.span
    if not parameter.hidden:
        message = f"the parameter {name!r} is not hidden, so whoever sees the stack can read it"
        yield warning("unhidden-password", message, span, "Add hidden: true.")
    if parameter.default not in (None, ""):
        message = f"the parameter {name!r} has a default, which every reader of the template knows"
        yield Diagnostic("hardcoded-password", message, span, "Remove the default.")
