"""Keeps secrets out of what a cloud says back, before that reaches an event or a log."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from hotplate.language.values import Value
from hotplate.plan.changes import MASK
from hotplate.store.rows import Row
from hotplate.tree.node import Node
from hotplate.tree.scope import Scope, TemplateScope
from hotplate.tree.trace import Mark

_SHORT = 4  # a secret shorter than this is masked only where it stands as a whole word


def secrets_of(row: Row | None, node: Node | None = None) -> list[Value]:
    secrets: list[Value] = []
    if row is not None and row.readable:
        have = row.contents
        secrets += (each.get(n) for each in (have.properties, have.attempted) for n in have.secret)
    if node is not None and node.resolved is not None:
        secrets += (node.resolved.properties[name] for name in node.resolved.secret_names)
    scope: Scope | None = node.scope if node else None
    while scope is not None:
        if isinstance(scope, TemplateScope):
            traces = scope.parameter_traces.items()
            secrets += (scope.parameters.get(name) for name, t in traces if Mark.SECRET in t)
        scope = scope.owner.scope if scope.owner else None
    return secrets


def redact(text: str, secrets: Iterable[Value]) -> str:
    spellings = {form for secret in secrets for leaf in _leaves(secret) for form in _forms(leaf)}
    patterns = [
        re.escape(form) if len(form) >= _SHORT else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(spellings, key=len, reverse=True)
        if form.strip() and form in text
    ]
    return re.sub("|".join(patterns), MASK, text) if patterns else text


def _leaves(value: Value) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)


def _forms(secret: str) -> set[str]:
    """A service quotes a value as it was given, or as Python, JSON or a URL would write it."""
    escaped = repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, errors="replace")
    return {secret, secret.strip(), *escaped}
