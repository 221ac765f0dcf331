"""Expressions: the values in a template, ready to be evaluated in any stack."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from hotplate.language.context import Context
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.nodes import MapNode, YamlNode
from hotplate.language.types import ERROR
from hotplate.language.values import OMITTED, Unknown, Value

Reference = tuple[str, Span]


class Expr:
    """A value as a template writes it, which may hold calls of functions."""

    __slots__ = ("constant", "node", "refers")

    node: YamlNode
    constant: bool  # it holds no function, so its value is `node.value`
    refers: bool  # some function in it may name a resource

    @property
    def span(self) -> Span:
        return self.node.span

    def evaluate(self, context: Context) -> Value:
        """The value, or OMITTED. Faults go to `context.fail`."""
        raise NotImplementedError

    def resolve(self, context: Context) -> Value:
        """The value, where there is no list or map to omit it from: OMITTED is null."""
        value = self.evaluate(context)
        return None if value is OMITTED else value

    def children(self) -> Sequence[Expr]:
        return ()

    def conditions(self) -> Sequence[Expr]:
        """The arguments that it takes as conditions, where a string names one."""
        return ()

    def references(self, context: Context) -> Iterator[Reference]:
        """The sibling resources that must exist before this can be evaluated."""
        if self.refers:
            for child in self.children():
                if child.refers:
                    yield from child.references(context)

    def references_vary(self) -> bool:
        """Whether `references` can differ between two instances of the template."""
        return self.refers and any(child.references_vary() for child in self.children())

    def part(self, key: Value) -> Expr | None:
        """What is written under a key or index, if this is written as a map or list."""
        return None

    def span_at(self, path: Sequence[Value]) -> Span:
        """The place of the last step of `path` that is written out."""
        part = self.part(path[0]) if path else None
        return self.span if part is None else part.span_at(path[1:])

    def key_span_at(self, path: Sequence[Value]) -> Span:
        """As `span_at`, but the place of the last key and not of its value."""
        part = self.part(path[0]) if path else None
        if part is None:
            return self.span
        if len(path) == 1 and isinstance(self.node, MapNode):
            return self.node.keys[path[0]].span
        return part.key_span_at(path[1:])


class Literal(Expr):
    __slots__ = ()

    def __init__(self, node: YamlNode) -> None:
        self.node = node
        self.constant = True
        self.refers = False

    def evaluate(self, context: Context) -> Value:
        return self.node.value


class ListExpr(Expr):
    __slots__ = ("items",)

    def __init__(self, node: YamlNode, items: list[Expr]) -> None:
        self.node = node
        self.items = items
        self.constant = all(item.constant for item in items)
        self.refers = not self.constant and any(item.refers for item in items)

    def evaluate(self, context: Context) -> Value:
        if self.constant:
            return self.node.value
        return [value for item in self.items if (value := item.evaluate(context)) is not OMITTED]

    def children(self) -> Sequence[Expr]:
        return self.items

    def part(self, key: Value) -> Expr | None:
        return self.items[key] if isinstance(key, int) and 0 <= key < len(self.items) else None


class MapExpr(Expr):
    __slots__ = ("entries",)

    def __init__(self, node: MapNode, entries: dict[str, Expr]) -> None:
        self.node = node
        self.entries = entries
        self.constant = all(entry.constant for entry in entries.values())
        self.refers = not self.constant and any(entry.refers for entry in entries.values())

    def evaluate(self, context: Context) -> Value:
        if self.constant:
            return self.node.value
        return {
            key: value
            for key, entry in self.entries.items()
            if (value := entry.evaluate(context)) is not OMITTED
        }

    def children(self) -> Sequence[Expr]:
        return list(self.entries.values())

    def part(self, key: Value) -> Expr | None:
        return self.entries.get(key) if isinstance(key, str) else None


class Malformed(Expr):
    """Stands for something that could not be parsed.

    Heat never reads what a condition turns off. So a fault under a condition is `deferred`: it is
    reported when it is reached, and is not among the template's diagnostics.
    """

    __slots__ = ("deferred",)

    def __init__(self, node: YamlNode, deferred: Diagnostic | None = None) -> None:
        self.node = node
        self.deferred = deferred
        self.constant = False
        self.refers = False

    def evaluate(self, context: Context) -> Value:
        return Unknown(ERROR) if self.deferred is None else context.fail(self.deferred)


class Whole(Expr):
    """A two-argument `if` that is a whole field, where it gives null in place of OMITTED."""

    __slots__ = ("inner",)

    def __init__(self, inner: Expr) -> None:
        self.node = inner.node
        self.inner = inner
        self.constant = False
        self.refers = inner.refers

    def evaluate(self, context: Context) -> Value:
        return self.inner.resolve(context)

    def children(self) -> Sequence[Expr]:
        return (self.inner,)


def entries_of(expr: Expr | None) -> Mapping[str, Expr] | None:
    """The entries of an expression that is written as a map."""
    return expr.entries if isinstance(expr, MapExpr) else None
