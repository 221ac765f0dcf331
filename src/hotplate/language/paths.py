"""Paths of keys and indexes into values, known or not."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from hotplate.language.context import Context
from hotplate.language.diagnostics import Diagnostic, Span, warning
from hotplate.language.spelling import suggestion
from hotplate.language.types import ANY, ERROR, STRING, Type, describe, kind_of, member, type_of
from hotplate.language.values import OMITTED, Unknown, Value, show

Step = Callable[[Value, Value], Value]


def descend(value: Value, path: Sequence[Value]) -> Value:
    """Apply a `get_attr` path as Heat does: a miss gives null, and strings can be indexed."""
    for key in path:
        value = step(value, key)
        if value is OMITTED:
            return None
    return value


def follow(value: Value, path: Sequence[Value], context: Context, span: Span) -> Value:
    """`descend`, with a warning where the path can hardly be meant."""
    if context.listening:
        warn_of_path(value, path, context, span, step, "null")
    return descend(value, path)


def step(value: Value, key: Value) -> Value:
    """What lies under one key or index, or OMITTED."""
    if isinstance(key, Unknown):
        return Unknown(ERROR if key.type.kind == "error" else _any_member(type_of(value)))
    if not isinstance(key, (str, int)):
        return OMITTED
    if isinstance(value, Unknown):
        found = _member(value.type, key)
        return OMITTED if found is None else Unknown(found)
    try:
        return value[key]
    except (LookupError, TypeError):
        return OMITTED


def _member(of: Type, key: str | int) -> Type | None:
    if of.kind in ("any", "error"):
        return of
    if of.kind == "map":
        return member(of, key) if isinstance(key, str) else of.item
    if isinstance(key, str):
        return None
    return {"list": of.item or ANY, "string": STRING}.get(of.kind)


def _any_member(of: Type) -> Type:
    if of.kind == "error":
        return of
    return ANY if of.keys else of.item or ANY


def warn_of_path(
    value: Value, path: Sequence[Value], context: Context, span: Span, take: Step, miss: str
) -> None:
    """Warn of the first step that misses, and so gives `miss`, or that takes a character."""
    for key in path:
        if isinstance(key, Unknown):
            value = take(value, key)
            continue
        # An empty value is most often a stand-in, for a real one that comes from elsewhere.
        if value is None or value in ("", [], {}):
            return
        found = take(value, key)
        if found is OMITTED or kind_of(value) == "string":
            context.warn(_oddity(value, key, found is OMITTED, miss, span))
            return
        value = found


def _oddity(value: Value, key: Value, missed: bool, miss: str, span: Span) -> Diagnostic:
    of = type_of(dict.fromkeys(value) if isinstance(value, dict) else value)  # its keys will do
    advice = guess = ""
    if not missed:
        message = "this index takes one character of a string"
        advice = "Drop the index, or apply it to a list."
    elif of.kind == "map":
        message = f"the map has no such key, so the result is {miss}"
        # The keys of a known value may be part of a secret, unless they resemble the path.
        advice = guess = suggestion(str(key), of.keys or ())
        if not guess and isinstance(value, Unknown) and of.keys:
            advice = f"It has: {', '.join(of.keys)}."
    elif of.kind == "list" and (isinstance(key, int) or str(key).lstrip("-").isdecimal()):
        quoted = isinstance(key, str) and miss == "null"
        cause = "is text, not a number" if quoted else "is out of range"
        message = f"this index {cause}, so the result is {miss}"
    else:
        message = f"{describe(of)} has no such key or index, so the result is {miss}"
    if "%index%" in str(key):
        advice = "A group fills in %index% after functions have run: pick the item in its member."
        guess = ""
    found = warning("path-misses", message, span, advice)
    return found._replace(value=show(key), looks_misspelt=bool(guess))
