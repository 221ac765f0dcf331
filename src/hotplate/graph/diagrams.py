"""Writes a picture as Mermaid or DOT. Arrows follow the order of creation."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from hotplate.graph.picture import Box

_CROWD = 12  # a larger group is abridged
_FEW = 3
_COLOURS = {  # fill and border
    "written": ("#ffffff", "#8c8f98"),
    "pending": ("#f3f3f1", "#a3a6ad"),
    "working": ("#e3edfd", "#2f6fdb"),
    "waiting": ("#fdf1d7", "#b7791f"),
    "complete": ("#e4f4ea", "#2f8f5b"),
    "failed": ("#fde6e3", "#cf3a2e"),
}
_INK = "#1d1f24"


def abridged(box: Box) -> Box:
    """The picture with, of each large group, the first members and the first in trouble."""
    if box.inside is None:
        return box
    kept = list(box.inside)
    if box.group and len(kept) > _CROWD:
        troubled = (each for each in kept[_FEW:] if each.condition in ("failed", "waiting"))
        kept = [*kept[:_FEW], *itertools.islice(troubled, _FEW)]
        box = box._replace(note=f"{len(kept)} of {len(box.inside):,} members shown")
    return box._replace(inside=[abridged(each) for each in kept])


def _identified(boxes: Sequence[Box], prefix: str) -> dict[str, tuple[str, Box]]:
    """Ids are numbers, so that a resource's name only ever stands in a label."""
    return {box.name: (f"{prefix}_{number}", box) for number, box in enumerate(boxes)}


def _edges(siblings: dict[str, tuple[str, Box]]) -> Iterator[tuple[str, str]]:
    for name, (_, box) in siblings.items():
        yield from ((earlier, name) for earlier in box.after if earlier in siblings)


def _lines(box: Box) -> list[str]:
    return [line for line in (box.name, box.type, box.state, box.note) if line]


def as_mermaid(root: Box) -> str:
    used = {box.condition for box in root.everything() if box is not root and not box.inside}
    styles = (f"  classDef {name} {_mermaid_style(name)}" for name in sorted(used))
    return "\n".join(["flowchart LR", *_mermaid_scope(root, "r", "  "), *styles]) + "\n"


def _mermaid_style(condition: str) -> str:
    fill, border = _COLOURS[condition]
    return f"fill:{fill},stroke:{border},color:{_INK}"


def _mermaid_scope(owner: Box, prefix: str, indent: str) -> Iterator[str]:
    siblings = _identified(owner.inside or (), prefix)
    for key, box in siblings.values():
        lines = [_mermaid_text(line) for line in _lines(box)]
        if box.inside:
            yield f'{indent}subgraph {key}["{" - ".join(lines)}"]'
            yield f"{indent}  direction LR"
            yield from _mermaid_scope(box, key, indent + "  ")
            yield f"{indent}end"
            yield f"{indent}style {key} {_mermaid_style(box.condition)}"
        else:
            yield f'{indent}{key}["{"<br>".join(lines)}"]:::{box.condition}'
    for earlier, later in _edges(siblings):
        yield f"{indent}{siblings[earlier][0]} --> {siblings[later][0]}"


def _mermaid_text(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives in a label, but not in its entity codes."""
    return re.sub(r"[^\w .,:/-]", lambda found: f"#{ord(found[0])};", text)


def as_dot(root: Box) -> str:
    font = 'fontname="Helvetica", fontsize=10'
    head = [
        f"digraph {_dot_text([root.name])} {{",
        f"  graph [rankdir=LR, compound=true, style=rounded, labeljust=l, {font}];",
        f'  node [shape=box, style="rounded,filled", {font}];',
    ]
    return "\n".join([*head, *_dot_scope(root, "r", "  "), "}"]) + "\n"


def _dot_scope(owner: Box, prefix: str, indent: str) -> Iterator[str]:
    siblings = _identified(owner.inside or (), prefix)
    for key, box in siblings.values():
        (fill, border), label = _COLOURS[box.condition], _dot_text(_lines(box))
        if box.inside:
            yield f"{indent}subgraph cluster_{key} {{"
            yield f'{indent}  graph [label={label}, color="{border}"];'
            yield f"{indent}  {key} [shape=point, style=invis];"  # an edge must end at a node
            yield from _dot_scope(box, key, indent + "  ")
            yield f"{indent}}}"
        else:
            yield f'{indent}{key} [label={label}, fillcolor="{fill}", color="{border}"];'
    for earlier, later in _edges(siblings):
        ends = {"ltail": siblings[earlier], "lhead": siblings[later]}
        clipped = ", ".join(f"{end}=cluster_{k}" for end, (k, box) in ends.items() if box.inside)
        edge = f"{siblings[earlier][0]} -> {siblings[later][0]}"
        yield f"{indent}{edge} [{clipped}];" if clipped else f"{indent}{edge};"


def _dot_text(lines: Sequence[str]) -> str:
    def escaped(line: str) -> str:
        line = line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        return "".join(each if each.isprintable() else " " for each in line)

    return '"' + "\\n".join(map(escaped, lines)) + '"'
