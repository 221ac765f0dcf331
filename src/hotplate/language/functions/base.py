"""What all functions share: their arguments, and how they refuse them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from hotplate.language.context import Context
from hotplate.language.diagnostics import Diagnostic, Span, over_limit
from hotplate.language.expressions import Expr, ListExpr, Malformed, MapExpr
from hotplate.language.nodes import MapNode
from hotplate.language.types import ERROR, Kind, kind_of
from hotplate.language.values import OMITTED, Unknown, Value, show
from hotplate.language.versions import Features, Version, upgrade_help
from hotplate.large_values import LARGE_BYTES, interned

SYNTAX = "function-syntax"  # Heat refuses the template
ARGUMENTS = "function-arguments"  # Heat fails only when it evaluates the call


class Surroundings(NamedTuple):
    """What a call may need to know of the template around it."""

    version: Version
    parameters: Mapping[str, Value]
    resources: Mapping[str, Value]
    mappings: Value


class Fault(Exception):
    """Ends a call. The message follows the function's name."""

    def __init__(
        self,
        message: str,
        at: Expr | Span | None = None,
        value: Value = OMITTED,  # the offending one, if there is one
        help: str = "",
        code: str | None = None,
        cause: str | None = None,  # another program's words, shown in place of a value
    ) -> None:
        self.message = message
        self.at = at
        self.shown = cause if value is OMITTED else show(value)
        self.got = None if value is OMITTED else kind_of(value)
        self.help = help
        self.code = code


class AlreadyReported(Exception):
    """Ends a call whose fault needs no further word."""


class Call(Expr):
    """A call of a function. `prepare` checks how it is written, and `compute` evaluates it.

    Both raise Fault.
    """

    form: ClassVar[str]  # sound arguments, for help
    names_resource: ClassVar[bool] = False

    def __init__(
        self, node: MapNode, name: str, args: Expr, features: Features, around: Surroundings
    ) -> None:
        self.node = node
        self.name = name
        self.args = args
        self.features = features
        self.around = around
        self.constant = False
        self.refers = self.names_resource or args.refers
        self.place = node.span
        self.prepare()

    @property
    def span(self) -> Span:
        return self.place

    def prepare(self) -> None:
        """Check and pick apart the arguments as they are written."""

    def compute(self, context: Context) -> Value:
        raise NotImplementedError

    def evaluate(self, context: Context) -> Value:
        try:
            value = self.compute(context)
        except Fault as fault:
            return context.fail(diagnose(fault, ARGUMENTS, self.name, self.form, self.place))
        except AlreadyReported:
            return Unknown(ERROR)
        return interned(value) if isinstance(value, str) and len(value) >= LARGE_BYTES else value

    def children(self) -> Sequence[Expr]:
        return (self.args,)

    def written_list(self, least: int, most: int | None) -> list[Expr]:
        if not isinstance(self.args, ListExpr):
            raise self.miswritten("takes a list of arguments, written out")
        count = len(self.args.items)
        if count < least or (most is not None and count > most):
            wanted = f"at least {least}" if most is None else f"{least} or {most}"
            raise Fault(f"takes {least if least == most else wanted} arguments, not {count}")
        return self.args.items

    def written_map(self, *required: str) -> Mapping[str, Expr]:
        if not isinstance(self.args, MapExpr):
            raise self.miswritten("takes a map of arguments, written out")
        for key in required:
            if key not in self.args.entries:
                raise Fault(f"needs the key {key!r}")
        return self.args.entries

    def miswritten(self, message: str) -> Exception:
        reported = isinstance(self.args, Malformed) and self.args.deferred is None
        return AlreadyReported() if reported else Fault(message)

    def argument(self, *path: Value) -> Span:
        return self.args.span_at(path)

    def needs(self, feature: str, what: str) -> str:
        """Help that names the first version in which this function has a feature."""
        return upgrade_help(
            self.around.version, what, lambda each: feature in each.functions.get(self.name, ())
        )

    def hold_size(self, size: int, context: Context) -> None:
        if size > context.limits.value_bytes:
            raise self.exceeded("would make too large a value", "value_bytes", context)

    def exceeded(self, what: str, limit: str, context: Context) -> AlreadyReported:
        context.fail(over_limit(f"{self.name} {what}", limit, context.limits, self.place))
        return AlreadyReported()


def diagnose(fault: Fault, code: str, name: str, form: str, span: Span) -> Diagnostic:
    at = fault.at.span if isinstance(fault.at, Expr) else fault.at or span
    advice = fault.help or f"Write {name}: {form}"
    message = f"{name} {fault.message}"
    return Diagnostic(fault.code or code, message, at, advice, fault.shown, got=fault.got)


def expect(value: Value, kinds: tuple[Kind, ...], what: str, at: Expr | None) -> None:
    """Refuse a value, known or not, that cannot be of one of these kinds."""
    kind = kind_of(value)
    if kind == "error":
        raise AlreadyReported
    if kind != "any" and kind not in kinds:
        wanted = " or ".join(f"a {each}" for each in kinds if each != "null")
        raise Fault(f"needs {wanted} {what}", at, value)


def is_written_as(expr: Expr, kind: type) -> bool:
    """Whether an argument is written as a str, list or dict, or else is computed."""
    return isinstance(expr, (Call, Malformed)) or isinstance(expr.node.value, kind)
