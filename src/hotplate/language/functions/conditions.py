"""Conditions, and the choice between two values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from hotplate.language.context import Context
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.expressions import Expr, MapExpr, Reference
from hotplate.language.functions.base import Call, Fault, expect
from hotplate.language.types import ANY, BOOLEAN, ERROR, describe, join_all, kind_of, type_of
from hotplate.language.values import OMITTED, Unknown, Value, has_unknown, show
from hotplate.language.versions import Version, version_help


class Condition(Expr):
    """Gives a bool or an Unknown. Except in a definition, a string names another condition."""

    __slots__ = ("inner", "is_definition", "version")

    def __init__(self, inner: Expr, version: Version, is_definition: bool = False) -> None:
        self.version = version
        self.node = inner.node
        self.inner = inner
        self.is_definition = is_definition
        self.constant = inner.constant and isinstance(inner.node.value, bool)
        self.refers = False

    def evaluate(self, context: Context) -> Value:
        value = self.inner.resolve(context)
        if isinstance(value, bool):
            return value
        if not self.is_definition:
            if value is None:
                return True
            if isinstance(value, str):
                return context.condition(value, self.span)
        if isinstance(value, Unknown):
            kind = value.type.kind
            if kind == "error":
                return value
            if kind in ("any", "boolean") or (kind == "string" and not self.is_definition):
                return Unknown(BOOLEAN)
        return context.fail(not_a_condition(self.inner, self.version, show(value)))

    def children(self) -> Sequence[Expr]:
        return (self.inner,)


def not_a_condition(expr: Expr, version: Version, value: str | None = None) -> Diagnostic:
    advice = "Use a boolean parameter, or compare: {equals: [{get_param: NAME}, VALUE]}."
    if isinstance(expr, MapExpr) and len(expr.entries) == 1:
        advice = version_help(version, "condition_functions", next(iter(expr.entries)))
    message = "a condition must be true or false"
    return Diagnostic("invalid-condition", message, expr.span, advice, value)


class If(Call):
    form = "[CONDITION, VALUE_IF_TRUE, VALUE_IF_FALSE]"

    def prepare(self) -> None:
        test, self.then, *rest = self.written_list(2, 3)
        if not rest and "two_args" not in self.features:
            advice = self.needs("two_args", "Leaving out the last argument")
            raise Fault("takes 3 arguments, not 2", help=advice)
        self.condition = Condition(test, self.around.version)
        self.otherwise = rest[0] if rest else None

    def conditions(self) -> Sequence[Expr]:
        return (self.condition,)

    def compute(self, context: Context) -> Value:
        holds = self.condition.evaluate(context)
        if not isinstance(holds, Unknown):
            taken = self.then if holds else self.otherwise
            return OMITTED if taken is None else taken.evaluate(context)
        if holds.type.kind == "error":
            return holds
        with context.supposing():
            one = self.then.resolve(context)
            other = None if self.otherwise is None else self.otherwise.resolve(context)
        # A branch that fails yields no value, so the type is that of the other.
        sound = [each for each in (type_of(one), type_of(other)) if each.kind != "error"]
        joined = join_all(sound)
        return Unknown(ANY if joined.kind == "null" else joined)

    def references(self, context: Context) -> Iterator[Reference]:
        if self.refers:
            holds = self.condition.evaluate(context)
            if holds is not False:
                yield from self.then.references(context)
            if holds is not True and self.otherwise is not None:
                yield from self.otherwise.references(context)

    def references_vary(self) -> bool:
        return self.refers


class Equals(Call):
    form = "[VALUE, VALUE]"

    def prepare(self) -> None:
        self.sides = self.written_list(2, 2)

    def compute(self, context: Context) -> Value:
        one, other = (side.resolve(context) for side in self.sides)
        if "error" in (kind_of(one), kind_of(other)):
            return Unknown(ERROR)
        if context.listening:
            self._warn_if_never_equal(one, other, context)
        return Unknown(BOOLEAN) if has_unknown([one, other]) else one == other

    def _warn_if_never_equal(self, one: Value, other: Value, context: Context) -> None:
        kinds = {kind_of(one), kind_of(other)}
        # True equals 1. A json parameter may hold any kind, whichever it holds now.
        if len(kinds) == 1 or kinds & {"any", "null", "map"} or kinds == {"boolean", "number"}:
            return
        if any(self._may_vary(side) for side in self.sides):
            return
        first, second = _described(self.sides[0], one), _described(self.sides[1], other)
        message = f"{self.name} compares {first} with {second}, so it is never true"
        advice = "Compare values of one type: true is a boolean and 1 a number, but 'true' is text."
        context.warn(warning("never-equal", message, self.place, advice))

    def _may_vary(self, side: Expr) -> bool:
        """Whether another parameter value could give this side another type."""
        if not isinstance(side, Call):
            return False
        name = side.args.node.value
        declared = self.around.parameters.get(name) if isinstance(name, str) else None
        if not isinstance(declared, dict):
            return True
        return declared.get("type", declared.get("Type")) in ("json", "Json")


def _described(side: Expr, value: Value) -> str:
    if isinstance(side, Call):
        return f"the {kind_of(value)} parameter {side.args.node.value!r}"
    return describe(type_of(value))


class Not(Call):
    form = "CONDITION"

    def prepare(self) -> None:
        if self.args.node.value is None:
            raise Fault("needs a condition")
        self.operand = Condition(self.args, self.around.version)

    def conditions(self) -> Sequence[Expr]:
        return (self.operand,)

    def compute(self, context: Context) -> Value:
        holds = self.operand.evaluate(context)
        return holds if isinstance(holds, Unknown) else not holds


class ListedNot(Not):
    form = "[CONDITION]"

    def prepare(self) -> None:
        self.operand = Condition(self.written_list(1, 1)[0], self.around.version)


class And(Call):
    form = "[CONDITION, CONDITION, ...]"
    deciding = False

    def prepare(self) -> None:
        self.operands = [
            Condition(each, self.around.version) for each in self.written_list(2, None)
        ]

    def conditions(self) -> Sequence[Expr]:
        return self.operands

    def compute(self, context: Context) -> Value:
        result: Value = not self.deciding
        for operand in self.operands:
            holds = operand.evaluate(context)
            if holds is self.deciding:
                return holds
            if isinstance(holds, Unknown) and kind_of(result) != "error":
                result = holds
        return result


class Or(And):
    deciding = True


class Contains(Call):
    form = "[VALUE, LIST]"

    def prepare(self) -> None:
        self.wanted, self.among = self.written_list(2, 2)

    def compute(self, context: Context) -> Value:
        wanted, among = self.wanted.resolve(context), self.among.resolve(context)
        expect(among, ("list", "string"), "to look in", self.among)
        if isinstance(among, str):
            expect(wanted, ("string",), "to look for in a string", self.wanted)
        if has_unknown(wanted) or isinstance(among, Unknown):
            return Unknown(BOOLEAN)
        return wanted in among or (has_unknown(among) and Unknown(BOOLEAN))
