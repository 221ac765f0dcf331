"""Items that do not survive being a `comma_delimited_list`."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.parameters import LIST_PARAMETER


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for node in model.values_of_parameters(LIST_PARAMETER):
        if isinstance(node.value, str) and ", " in node.value:
            message = "the space after each comma becomes part of the next item"
            yield warning("comma-list", message, node.span, "Remove the spaces, or write a list.")
    for resource in model.resources.values():
        template = resource.node.target.template
        for name, given in resource.properties.items() if template else ():
            parameter = template and template.parameters.get(name)
            if parameter and parameter.type == LIST_PARAMETER and isinstance(given, list):
                for index, item in enumerate(given):
                    if isinstance(item, str) and "," in item:
                        message = f"this item of {name} holds a comma, so it arrives as several"
                        advice = "Make the parameter's type json."
                        yield resource.warning("comma-list", message, (name, index), advice)
