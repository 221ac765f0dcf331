"""`str_replace` and its stricter forms."""

from __future__ import annotations

from collections.abc import Iterable

from hotplate.budget import counted
from hotplate.language.context import Context
from hotplate.language.diagnostics import warning
from hotplate.language.expressions import Expr, MapExpr
from hotplate.language.functions.base import Call, Fault, expect, is_written_as
from hotplate.language.functions.references import GetFile
from hotplate.language.functions.strings import json_text
from hotplate.language.sizing import split_text
from hotplate.language.spelling import suggestion
from hotplate.language.types import STRING, kind_of
from hotplate.language.values import Unknown, Value


class StrReplace(Call):
    form = "{template: TEXT, params: {PLACEHOLDER: VALUE, ...}}"

    def prepare(self) -> None:
        self.template, self.params = self.written()
        if not is_written_as(self.params, dict):
            raise Fault("needs a map of placeholders", self.params)

    def written(self) -> tuple[Expr, Expr]:
        entries = self.written_map("template", "params")
        return entries["template"], entries["params"]

    def compute(self, context: Context) -> Value:
        template, params = self.template.resolve(context), self.params.resolve(context)
        expect(template, ("string",), "as its template", self.template)
        expect(params, ("map",), "of placeholders", self.params)
        if isinstance(params, Unknown):
            return Unknown(STRING)
        texts = {key: self._text(key, value, context) for key, value in params.items()}
        if isinstance(template, Unknown):
            return Unknown(STRING)
        parts = cut(template, texts)
        used = parts[1::2]
        if "unused_param_is_error" in self.features and (unused := texts.keys() - used):
            key = min(unused)
            at = self.params.key_span_at([key])
            advice = "Fix or remove it, or use str_replace."
            raise Fault("finds a placeholder nowhere in its template", at, key, advice)
        if context.listening:
            self._warn(template, parts, texts, context)
        filled: list[Value] = parts
        shown = {k: context.as_text(v) if isinstance(v, Unknown) else v for k, v in texts.items()}
        filled[1::2] = [shown[key] for key in used]
        if any(isinstance(part, Unknown) for part in filled):
            return Unknown(STRING)
        self.hold_size(sum(map(len, filled)), context)
        return counted("".join(filled))

    def _text(self, key: Value, value: Value, context: Context) -> str | Unknown:
        if not key or not isinstance(key, str):
            raise Fault("needs each placeholder to be some text", self.params, key)
        if "empty_value_is_error" in self.features and value in (None, "", [], {}):
            at = self.params.span_at([key])
            advice = "Give it a value, or use str_replace_strict."
            raise Fault("has an empty value for a placeholder", at, key, advice)
        if isinstance(value, str):
            return value
        if (kind := kind_of(value)) in ("list", "map"):
            if "json_values" in self.features:
                return json_text(self, value, context)
            advice = self.needs("json_values", "Writing lists and maps as JSON")
            at = self.params.span_at([key])
            raise Fault(f"cannot put a {kind} into text", at, value, advice)
        if isinstance(value, Unknown):
            return Unknown(STRING)
        return "" if value is None else str(value)

    def _warn(self, template: str, parts: list[str], keys: Iterable[str], context: Context) -> None:
        # Placeholders or a text that are computed may be shared between calls on purpose.
        if not isinstance(self.params, MapExpr):
            return
        is_fixed = self.template.constant or isinstance(self.template, GetFile)
        whole, inside = _occurrences(parts)
        for key in keys:
            if key in inside and (key in whole or (key[0] == "$" and key.isupper())):
                code = "placeholder-in-word"
                message = f"{self.name} also replaces {key!r} inside a longer word"
                advice = "Choose a placeholder that is part of nothing else, such as %name%."
            elif is_fixed and key not in whole and key not in inside:
                code = "unused-placeholder"
                message = f"{self.name} finds {key!r} nowhere in its template"
                advice = _spelling_in(template, key)
            else:
                continue
            span = self.params.key_span_at([key])
            context.warn(warning(code, message, span, advice))


def cut(template: str, keys: Iterable[str]) -> list[str]:
    """The template as text, key, text, ... Longer keys go first, and nothing is replaced twice."""
    parts = [template]
    for key in sorted((key for key in keys if key in template), key=lambda k: (-len(k), k)):
        finer = []
        for index, part in enumerate(parts):
            if index % 2 or key not in part:
                finer.append(part)
            else:
                pieces = split_text(part, key)
                woven = [key] * (2 * len(pieces) - 1)
                woven[::2] = pieces
                finer += woven
        parts = finer
    return parts


def _occurrences(parts: list[str]) -> tuple[set[str], set[str]]:
    """The keys that stand alone somewhere, and those that stand inside a word."""
    whole: set[str] = set()
    inside: set[str] = set()
    for before, key, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        follows_escape = before[-2:-1] == "\\"
        joined = (
            _one_word(key[-1], after[:1])
            or (_one_word(before[-1:], key[0]) and not follows_escape)
            or (key[-1].isdigit() and after[:1].isdigit())
            # $HOST in $HOST_NAME, which looks like a variable of the script's own
            or (key[-1].isupper() and after[:1] == "_" and after[1:2].isupper())
        )
        (inside if joined else whole).add(key)
    return whole, inside


def _one_word(left: str, right: str) -> bool:
    """A change of case, as in $sizeG, is taken for a boundary."""
    return (left.islower() and right.islower()) or (left.isupper() and right.isupper())


def _spelling_in(template: str, key: str) -> str:
    import re

    words = set(re.findall(r"[$%{<]*\w+[%}>]*", template))
    if dressed := sorted(word for word in words if word.strip("$%{<>}") == key.strip("$%{<>}")):
        return f"The template writes it as {dressed[0]!r}."
    return suggestion(key, words, "Write it as the template does, or remove it.")
