"""A bundle, read: its environment, and its templates as they are asked for."""

from __future__ import annotations

from copy import copy
from functools import cached_property

from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Span, over_limit
from hotplate.language.environment import Environment
from hotplate.language.template import Template
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits


class Program:
    """A bundle that has been parsed: its root template, its environment and its other templates."""

    def __init__(self, bundle: Bundle, limits: Limits) -> None:
        self.bundle = bundle
        self.limits = limits
        self._templates: dict[str, Template] = {}
        self.root = self.template(bundle.template)
        self.environment = Environment(bundle, limits, self.declared_type)
        if sum(map(len, bundle.files.values())) > limits.total_bytes:
            what = "the stack's files are too large"
            self.root.diagnostics.append(
                over_limit(what, "total_bytes", limits, Span(self.root.file))
            )

    def rooted_at(self, name: str) -> Program:
        """The same files with another template as the root, and no values for its parameters."""
        other = copy(self)
        other.bundle = self.bundle._replace(template=name, parameters={})
        other.root = self.template(name)
        other.environment = copy(self.environment)
        other.environment.parameters = {}
        return other

    def template(self, name: str) -> Template:
        """The template with this name in the bundle's files."""
        if name not in self._templates:
            self._templates[name] = Template(name, self.bundle.files.get(name, ""), self.limits)
        return self._templates[name]

    def template_with_text(self, text: str) -> Template:
        """The template that a value holds. If `get_file` gave it, it goes by that file's name."""
        if (name := self._names.get(text)) is None:
            name = self._names[text] = f"<inline template {len(self._names)}>"
            self._templates[name] = Template(name, text, self.limits)
        return self.template(name)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {text: name for name, text in self.bundle.files.items()}

    def declared_type(self, parameter: str) -> str | None:
        """The type of a parameter of the root or, failing that, of any template in the bundle."""
        declared = self.root.parameters.get(parameter)
        return declared.type if declared else self._all_types.get(parameter)

    def templates(self) -> list[Template]:
        """Every file of the bundle that looks like a template, whether it is used or not."""
        files = self.bundle.files.items()
        return [self.template(name) for name, text in files if any(k in text for k in VERSION_KEYS)]

    @cached_property
    def _all_types(self) -> dict[str, str]:
        return {
            parameter.name: parameter.type
            for template in self.templates()
            for parameter in template.parameters.values()
        }
