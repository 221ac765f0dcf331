"""Evaluates one expression in the real tree, with no engine: parameters may be unknown."""

import json

from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.tree.expand import open_root
from hotplate.tree.reader import output
from hotplate.tree.scope import Identity, Tree


class Outcome:
    def __init__(self, expression, version="2021-04-16", limits=None, types=None, **parameters):
        declared = {name: {"type": (types or {}).get(name, "json")} for name in parameters}
        text = (
            f"heat_template_version: {version}\n"
            f"parameters: {json.dumps(declared)}\n"
            f"outputs:\n  out:\n    value: {expression}\n"
        )
        program = Program(Bundle("main.yaml", {"main.yaml": text}), limits or Limits())
        self.warnings = []
        tree = Tree(program, None, "project", self.warnings)
        scope = open_root(tree, Identity("id", "demo"), parameters)
        self.value, _, faults = output(scope, "out")
        self.faults = [*scope.faults, *faults]

    @property
    def codes(self):
        return [each.code for each in (*self.faults, *self.warnings)]
