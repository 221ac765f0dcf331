"""The edits that can be offered for a finding."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hotplate.check.explanations import codes
from hotplate.check.lines import BREAKS, lines_of
from hotplate.check.suppression import can_silence
from hotplate.editor.places import places_in
from hotplate.language.diagnostics import Diagnostic, Edit, Span, TemplateError
from hotplate.language.document import parse_document
from hotplate.language.nodes import ScalarNode, YamlNode
from hotplate.language.spelling import nearest
from hotplate.limits import Limits

_PROPOSAL = re.compile(r"[Dd]id you mean '?([\w:./-]+)'?\?")


class Fix(NamedTuple):
    title: str
    edits: Sequence[Edit]
    certain: bool = False


def fixes_for(found: Diagnostic, text: str, limits: Limits) -> Iterator[Fix]:
    """The fixes on offer for a finding. `text` is that of its file, repaired."""
    if found.edits:
        yield Fix(f"Fix: {found.help or found.message}", found.edits, certain=True)
    try:
        root = parse_document(found.span.file, text, limits)
    except TemplateError:
        return
    if not found.edits and (prepared := _PROPOSAL.search(found.help)):
        yield from _respelling(found, root, prepared[1])
    is_json = text.lstrip("\ufeff \t\r\n").startswith("{")
    if found.code in codes() and can_silence(found) and not is_json:
        yield _silencing(found, root, text)


def _respelling(found: Diagnostic, root: YamlNode, proposed: str) -> Iterator[Fix]:
    """The fix of a misspelt word: the one within the finding that its message names."""
    words = (place.node for place in places_in(root) if _is_within(place.node.span, found.span))
    named = [each for each in words if each.text in found.text and nearest(each.text, [proposed])]
    if len(named) == 1 and named[0].style in ("", '"', "'"):
        quote = named[0].style
        yield Fix(f"Change to {proposed}", [Edit(named[0].span, f"{quote}{proposed}{quote}")])


def _is_within(inner: Span, outer: Span) -> bool:
    return outer[1:3] <= inner[1:3] and inner[3:] <= outer[3:]


def _silencing(found: Diagnostic, root: YamlNode, text: str) -> Fix:
    """The fix that puts an ignore comment above the line, or above the long text it is in."""
    scalars: Iterator[ScalarNode] = (place.node for place in places_in(root))
    around = (each.span.line for each in scalars if _is_within(found.span, each.span))
    number = min([found.span.line, *around])
    line = lines_of(text.removeprefix("\ufeff"))[number - 1]
    indent = line[: len(line) - len(line.lstrip(" "))]
    ending = line[len(line.rstrip(BREAKS)) :] or "\n"
    comment = f"{indent}# hotplate: ignore[{found.code}]{ending}"
    edit = Edit(Span(found.span.file, number, 1, number, 1), comment)
    return Fix(f"Ignore {found.code} here", [edit])
