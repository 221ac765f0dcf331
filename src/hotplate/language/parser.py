"""Turns nodes into expressions, under the version of the file that they stand in."""

from __future__ import annotations

from hotplate.language.diagnostics import Diagnostic
from hotplate.language.expressions import Expr, ListExpr, Literal, Malformed, MapExpr, Whole
from hotplate.language.functions import FUNCTIONS
from hotplate.language.functions.base import (
    SYNTAX,
    AlreadyReported,
    Fault,
    Surroundings,
    diagnose,
)
from hotplate.language.functions.conditions import If
from hotplate.language.functions.references import GetResource
from hotplate.language.nodes import ListNode, MapNode, YamlNode
from hotplate.language.versions import upgrade_help

_SUCCESSORS = {
    "Fn::Base64": "the text itself",
    "Fn::Join": "list_join",
    "Fn::Replace": "str_replace",
    "Fn::ResourceFacade": "resource_facade",
    "Fn::Select": "a path in get_param or get_attr",
    "Fn::Split": "str_split",
    "Ref": "get_param or get_resource",
}


class Parser:
    """Makes expressions of one template's nodes. What is wrong goes into `diagnostics`."""

    def __init__(self, around: Surroundings, diagnostics: list[Diagnostic]) -> None:
        self.around = around
        self.diagnostics = diagnostics
        version = around.version
        self._names = {*version.functions, *version.removed_functions}
        self._condition_names = {*self._names, *version.condition_functions}
        self._parsed: dict[tuple[YamlNode, bool, bool], Expr] = {}  # an alias is parsed once

    def value(self, node: YamlNode, guarded: bool = False) -> Expr:
        """A whole field. It is `guarded` if a condition may turn it off."""
        expr = self._parse(node, False, guarded)
        return Whole(expr) if isinstance(expr, If) and "two_args" in expr.features else expr

    def condition(self, node: YamlNode) -> Expr:
        return self._parse(node, True, False)

    def _parse(self, node: YamlNode, in_condition: bool, guarded: bool) -> Expr:
        if not isinstance(node, (ListNode, MapNode)):
            return Literal(node)
        expr = self._parsed.get((node, in_condition, guarded))
        if expr is not None:
            return expr
        names = self._condition_names if in_condition else self._names
        if isinstance(node, ListNode):
            expr = ListExpr(node, [self._parse(item, in_condition, guarded) for item in node.items])
        elif len(node.entries) == 1 and next(iter(node.entries)) in names:
            expr = self._call(node, in_condition, guarded)
        else:
            entries = node.entries.items()
            expr = MapExpr(node, {k: self._parse(v, in_condition, guarded) for k, v in entries})
        self._parsed[node, in_condition, guarded] = expr
        return expr

    def _call(self, node: MapNode, in_condition: bool, guarded: bool) -> Expr:
        ((name, written),) = node.entries.items()
        version = self.around.version
        function = FUNCTIONS[name]
        features = (version.condition_functions if in_condition else version.functions).get(name)
        try:
            if features is None:
                raise self._unavailable(name)
            if function is If and isinstance(written, ListNode) and written.items:
                args = self._branches(written, guarded)
            else:
                args = self._parse(written, in_condition, guarded)
            target = written.value
            if (
                "resources" in features
                and isinstance(target, str)
                and target in self.around.resources
            ):
                function = GetResource
            return function(node, name, args, features, self.around)
        except AlreadyReported:
            return Malformed(node)
        except Fault as fault:
            diagnostic = diagnose(fault, SYNTAX, name, function.form, node.span)
        if guarded:
            return Malformed(node, diagnostic)
        self.diagnostics.append(diagnostic)
        return Malformed(node)

    def _branches(self, written: ListNode, guarded: bool) -> Expr:
        test, *branches = written.items
        parsed = [self._parse(branch, False, True) for branch in branches]
        return ListExpr(written, [self._parse(test, True, guarded), *parsed])

    def _unavailable(self, name: str) -> Fault:
        version = self.around.version
        if name in version.removed_functions:
            advice = f"Use {_SUCCESSORS.get(name, 'a parameter')} in its place."
            return Fault(f"is not in version {version.name}", help=advice)
        advice = upgrade_help(
            version, f"{name} in a condition", lambda each: name in each.condition_functions
        )
        allowed = f"A condition may use: {', '.join(version.condition_functions)}."
        return Fault("cannot be used in a condition", help=advice or allowed)
