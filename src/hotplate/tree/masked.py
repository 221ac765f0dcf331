"""A resource's properties as they may be shown: each secret masked, and its surroundings not.

The expressions are evaluated a second time, in a context that knows no secret. Whatever is computed
from one comes out unknown, so nothing that is shown can depend on a secret, however it was used.
"""

from __future__ import annotations

from collections.abc import Sequence

from hotplate.catalog import check_properties
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.expressions import Expr, entries_of
from hotplate.language.paths import follow
from hotplate.language.values import OMITTED, Properties, Unknown, Value
from hotplate.large_values import once_if_large
from hotplate.masking import MASK
from hotplate.tree.definition import Path
from hotplate.tree.reader import Reader, output
from hotplate.tree.scope import Node, TemplateScope
from hotplate.tree.trace import Mark

# For the types that give a property out again as it is, the name of both.
_HANDED_ON = {"OS::Heat::Value": "value", "OS::Heat::SoftwareConfig": "config"}


def masked_properties(node: Node) -> Properties:
    """The masked form of each property of a resolved node that is made from a secret."""
    want = node.resolved
    assert want is not None
    if not (names := want.secret_names):
        return {}
    blind = _without_secrets(node)
    shown = {name: _shown(want.properties[name], blind.get(name, Unknown())) for name in names}
    return shown | {name: want.kept[name] for name in names if name in want.kept}


@once_if_large
def _shown(real: Value, blind: Value) -> Value:
    """Of the real value, this gives away only what is not known yet."""
    if isinstance(real, Unknown) or real is blind:
        return real
    if isinstance(blind, Unknown):
        return MASK
    if isinstance(blind, dict):
        reals = real if isinstance(real, dict) else {}
        return {key: _shown(reals.get(key), item) for key, item in blind.items()}
    if isinstance(blind, list):
        same = isinstance(real, list) and len(real) == len(blind)
        return list(map(_shown, real if same else [None] * len(blind), blind))
    return blind


def _without_secrets(node: Node) -> Properties:
    """The node's properties, with `Unknown` for each secret. One that is left out is all secret."""
    if node.blind is None:
        want, kind = node.resolved, node.target.kind
        try:
            written = _evaluated(node)
        except TemplateError:  # a limit
            written = None
        blind = written if isinstance(written, dict) else {}
        for path in want.hidden if want else ():
            blind = _unknown_at(blind, path)
        if kind is not None and isinstance(written, dict):
            # With defaults and today's names, as the real ones have.
            blind = check_properties(kind, blind).properties
        node.blind = blind
    return node.blind


def _evaluated(node: Node) -> Value:
    if node.definition is not None:
        assert isinstance(node.scope, TemplateScope)
        return _BlindReader(node.scope).value_of(node.definition.properties)
    holder = node.scope.holder
    group, above = holder.target.group, _without_secrets(holder)
    assert group is not None
    try:
        return group.member(above, node.name)[0]
    except (KeyError, TypeError, AttributeError):  # the definition of the members is itself secret
        return None


def _unknown_at(value: Value, path: Path) -> Value:
    if not path or not isinstance(value, dict):
        return Unknown()
    return {**value, path[0]: _unknown_at(value.get(path[0]), path[1:])}


class _BlindReader(Reader):
    """A context that answers `Unknown` wherever the real one would give a secret."""

    __slots__ = ()

    def __init__(self, scope: TemplateScope) -> None:
        super().__init__(scope)
        self.listening = False

    def value_of(self, expression: Expr | None) -> Value:
        if expression is None:
            return {}
        if expression in self.scope.tree.secrecy.expressions:
            return Unknown()
        if (entries := entries_of(expression)) is None or not entries:
            return expression.evaluate(self)
        values = {key: self.value_of(entry) for key, entry in entries.items()}
        return {key: value for key, value in values.items() if value is not OMITTED}

    def _unless_secret(self, value: Value) -> Value:
        """For the real answer to the question that was just asked."""
        is_secret = Mark.SECRET in self.trace
        self.trace.clear()
        return Unknown() if is_secret else value

    def as_text(self, unknown: Unknown) -> str:
        return MASK

    def parameter(self, name: str, span: Span) -> Value:
        scope = self.scope
        if Mark.SECRET not in scope.parameter_traces.get(name, ()):
            return super().parameter(name, span)
        if scope.owner is None or scope.tree.secrecy.hides(scope.template, name):
            return Unknown()
        given: Value = _without_secrets(scope.owner)
        if (embedded := scope.owner.target.embedded) is not None:
            given = given.get(embedded.arguments)
        return given.get(name, Unknown()) if isinstance(given, dict) else Unknown()

    def condition(self, name: str, span: Span) -> bool | Unknown:
        holds: bool | Unknown = self._unless_secret(super().condition(name, span))
        return holds

    def file(self, name: str, span: Span) -> str | Unknown:
        text: str | Unknown = self._unless_secret(super().file(name, span))
        return text

    def facade(self, part: str, span: Span) -> Value:
        return self._unless_secret(super().facade(part, span))

    def reference_of(self, node: Node) -> Value:
        return self._unless_secret(super().reference_of(node))

    def attribute_of(self, node: Node, name: str, path: Sequence[Value], span: Span) -> Value:
        value = super().attribute_of(node, name, path, span)
        if Mark.SECRET in self.trace and _HANDED_ON.get(node.target.name) == name:
            self.trace.clear()
            return follow(_without_secrets(node).get(name, Unknown()), path, self, span)
        return self._unless_secret(value)

    def output_of(
        self, child: TemplateScope, name: str, path: Sequence[Value], span: Span
    ) -> Value:
        value, trace, _ = output(child, name)
        if Mark.SECRET in trace:
            definition = child.template.outputs[name]
            is_plain = definition.condition is None
            value = _BlindReader(child).value_of(definition.value) if is_plain else Unknown()
        return follow(value, path, self, span) if path else value
