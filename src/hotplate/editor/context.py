"""One open file, seen from one stack that it is part of."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from hotplate.check.model import CheckModel
from hotplate.check.walk import model_of
from hotplate.editor.project import Analysis
from hotplate.language.nodes import YamlNode
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.tree.scope import Node, TemplateScope


class Context:
    def __init__(self, analysis: Analysis, path: Path) -> None:
        self.analysis = analysis
        self.program = analysis.program
        self.path = path
        self.file = analysis.names[path]
        self.is_environment = self.file in self.program.bundle.environments
        self.template = self.program.template(self.file)
        self.document: YamlNode = self.template.document

    def model_from(self, template: Template) -> CheckModel:
        """With a template as the root, under the same registry and parameter defaults."""
        if template is self.program.root:
            return self.analysis.model
        bundle = self.program.bundle._replace(template=template.file, parameters={})
        program = Program(bundle, self.program.limits)
        program.environment.parameters.clear()  # those are the real root's
        return model_of(program, complete=False)

    @cached_property
    def model(self) -> CheckModel:
        """The stack's own, unless a mistake above keeps that from reaching this file."""
        whole = self.analysis.model
        return whole if whole.instances(self.template) else self.model_from(self.template)

    @cached_property
    def scope(self) -> TemplateScope | None:
        return next(iter(self.model.instances(self.template)), None)

    def node(self, name: str) -> Node | None:
        """A resource of this file, even one that its condition switches off."""
        found = self.model.named_in(self.template, name)
        return found.node if found else None
