"""One question, put to each member of a group."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from hotplate.language.diagnostics import Span
from hotplate.language.types import Type, join_all, list_of, map_of, type_of
from hotplate.language.values import Unknown, Value
from hotplate.tree.node import Node

if TYPE_CHECKING:
    from hotplate.tree.reader import Reader
    from hotplate.tree.scope import GroupScope


def _answers(
    reader: Reader, members: list[Node], question: Sequence[Value], span: Span
) -> list[tuple[str, Value]]:
    earlier = len(reader.warnings)
    answers = [(member.name, reader.ask(member, question, span)) for member in members]
    if len(reader.warnings) - earlier < len(members):  # a key that some members have is meant
        del reader.warnings[earlier:]
    return answers


def sampled(reader: Reader, scope: GroupScope, question: Sequence[Value], span: Span) -> Type:
    with reader.supposing() if scope.may_be_empty else nullcontext():
        return join_all(type_of(reader.ask(each, question, span)) for each in scope.samples)


def listed(reader: Reader, scope: GroupScope, question: Sequence[Value], span: Span) -> Value:
    if not scope.members:
        item = sampled(reader, scope, question, span)
        return Unknown(list_of(item)) if scope.members is None else []
    return [value for _, value in _answers(reader, scope.members, question, span)]


def mapped(reader: Reader, scope: GroupScope, question: Sequence[Value], span: Span) -> Value:
    if not scope.members:
        item = sampled(reader, scope, question, span)
        return Unknown(map_of(item)) if scope.members is None else {}
    return dict(_answers(reader, scope.members, question, span))
