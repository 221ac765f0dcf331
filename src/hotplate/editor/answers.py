"""Answers the editor's questions about a position or a range."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from lsprotocol import types

from hotplate.editor.files import Files
from hotplate.editor.fixes import fixes_for
from hotplate.editor.places import CURSOR, Place, place_at, place_of_cursor, typing_at
from hotplate.editor.project import FileContext, Project
from hotplate.editor.symbols import symbols_at
from hotplate.editor.vocabulary import Kind, Symbol
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.nodes import YamlNode

_KINDS: dict[Kind, types.CompletionItemKind] = {
    "attribute": types.CompletionItemKind.Field,
    "condition": types.CompletionItemKind.Constant,
    "file": types.CompletionItemKind.File,
    "function": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
    "parameter": types.CompletionItemKind.Variable,
    "property": types.CompletionItemKind.Property,
    "resource": types.CompletionItemKind.Reference,
    "type": types.CompletionItemKind.Class,
    "value": types.CompletionItemKind.EnumMember,
}
FIX_ALL = "source.fixAll.hotplate"


def _places(
    project: Project, path: Path, find: Callable[[YamlNode], Place | None], text: str | None = None
) -> Iterator[tuple[FileContext, Place]]:
    """The place, in each stack that the file is part of."""
    for analysis in project.analyses(path, text):
        context = FileContext(analysis, path)
        if (place := find(context.document)) is not None:
            yield context, place


def completion(
    project: Project, files: Files, path: Path, position: types.Position
) -> list[types.CompletionItem]:
    positions = files.positions(path)
    typing = typing_at(positions.text, positions.offset(position))
    word = positions.text[typing.start : typing.end]
    colon = "" if typing.has_colon else ": "
    for context, place in _places(project, path, place_of_cursor, typing.marked):
        taken = place.around[-1].value if place.is_key else ()
        symbols: dict[str, Symbol] = {}
        for each in symbols_at(context, place._replace(word=word)):
            if each.offered and each.name not in taken and CURSOR not in each.name:
                symbols.setdefault(each.name, each)
        return [
            types.CompletionItem(
                each.name,
                kind=_KINDS[each.kind],
                detail=each.detail or None,
                documentation="\n\n".join(each.notes) or None,
                sort_text=f"{_rank(each, place)}{each.name}",
                text_edit=types.TextEdit(
                    positions.between(typing.start, typing.end),
                    each.name + (colon if place.is_key or each.is_key else ""),
                ),
            )
            for each in symbols.values()
        ]
    return []


def _rank(symbol: Symbol, place: Place) -> int:
    if symbol.kind == "function":
        return 2
    return 0 if symbol.required and (place.is_key or symbol.is_key) else 1


def _written(
    project: Project, files: Files, path: Path, position: types.Position
) -> Iterator[tuple[FileContext, Place, Symbol]]:
    line, column = files.positions(path).line_and_column(position)
    for context, place in _places(project, path, lambda root: place_at(root, line, column)):
        if found := [each for each in symbols_at(context, place) if each.name == place.word]:
            yield context, place, found[0]


def hover(
    project: Project, files: Files, path: Path, position: types.Position
) -> types.Hover | None:
    for _, place, symbol in _written(project, files, path, position):
        notes = [*symbol.notes, *symbol.on_hover()]
        if symbol.detail or notes:
            heading = f"**{_literal(symbol.name)}**"
            if symbol.detail:
                heading += f": {_literal(symbol.detail)}"
            text = "\n\n".join([heading, *map(_literal, notes)])
            content = types.MarkupContent(types.MarkupKind.Markdown, text)
            return types.Hover(content, files.positions(path).range(place.node.span))
    return None


def _literal(text: str) -> str:
    """A text escaped, so that Markdown makes no link or image of it. `_` in a word is safe."""
    return re.sub(r"[\\`*\[\]<>#&|~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def definition(
    project: Project, files: Files, path: Path, position: types.Position
) -> list[types.Location]:
    """Where a name is defined: in several places, if stacks map a type to different templates."""
    spans = (
        symbol.span._replace(file=str(context.analysis.path_of(symbol.span.file)))
        for context, _, symbol in _written(project, files, path, position)
        if symbol.span is not None
    )
    return [files.location(span) for span in dict.fromkeys(spans)]


def code_actions(
    project: Project, files: Files, path: Path, asked: types.Range, findings: Iterable[Diagnostic]
) -> Iterator[types.CodeAction]:
    here = [each for each in findings if Path(each.span.file) == path]
    for found in here:
        shown = files.diagnostic(found)
        if shown.range.start.line <= asked.end.line and asked.start.line <= shown.range.end.line:
            for fix in fixes_for(found, project.text_of(path), project.limits):
                kind, edit = types.CodeActionKind.QuickFix, files.edit(fix.edits)
                yield types.CodeAction(fix.title, kind, [shown], fix.certain, edit=edit)
    if certain := [edit for each in here for edit in each.edits]:
        yield types.CodeAction("Make every certain fix", FIX_ALL, edit=files.edit(certain))
