"""Maps that look like a call of a function, and that Heat passes on as data."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.functions import FUNCTIONS
from hotplate.language.nodes import MapNode, YamlNode, walk
from hotplate.language.template import Template
from hotplate.language.values import Value
from hotplate.language.versions import upgrade_help

CODES = ("function-as-data", "needs-newer-version", "unknown-function")

_SYNONYMS = {
    "get_attr": "get_attribute get_attrib get_output",
    "get_param": "get_parameter get_parameters",
    "get_resource": "get_res get_ref get_resource_id",
    "list_join": "str_join join_list string_join",
    "map_merge": "merge_map merge_maps dict_merge",
    "list_concat": "list_merge concat_list concat_lists",
    "str_replace": "string_replace replace_str",
    "str_split": "string_split split_str list_split",
}
_DIGESTS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_READERS = ("get_param", "get_attr", "get_resource", "get_file")


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for template in model.templates.values():
        for expression in model.outline(template).maps:
            node = expression.node
            assert isinstance(node, MapNode)
            if not FUNCTIONS.keys().isdisjoint(node.entries):
                yield from _not_called(node, template)
            elif len(node.entries) == 1:
                yield from _misspelt(node, template)
        for default in model.defaults(template).values():
            yield from _never_evaluated(default, "a parameter's default")
    for root in model.program.environment.documents.values():
        yield from _never_evaluated(root, "an environment")


def _not_called(node: MapNode, template: Template) -> Iterator[Diagnostic]:
    version = template.version
    name = next((key for key in node.entries if _is_call(key, node.value[key], template)), None)
    if name is None:
        return
    if name in version.functions:
        if len(node.entries) > 1:
            other = next(key for key in node.entries if key != name)
            message = f"{name} is not called, because its map also has the key {other!r}"
            advice = f"A function stands alone in its map. Check the indentation of {other!r}."
            if node.value[other] is None and isinstance(node.value[name], str):
                advice = f"Put the arguments in brackets: {name}: [{node.value[name]}, {other}]"
            yield warning("function-as-data", message, node.span, advice)
    elif len(node.entries) == 1:
        if advice := upgrade_help(version, name, lambda each: name in each.functions):
            message = f"{name} is not a function in version {version.name}, so it is plain data"
            yield warning("needs-newer-version", message, node.span, advice)
        elif name in ("and", "or", "not", "equals"):
            message = f"{name} works only in a condition, so here it is plain data"
            advice = f"Write if: [{{{name}: ...}}, true, false]"
            yield warning("function-as-data", message, node.span, advice)
        else:
            message = f"{name} is not a function of this template format, so it is plain data"
            advice = f"This file can use: {', '.join(sorted(version.functions))}."
            yield warning("unknown-function", message, node.span, advice)


def _is_call(name: str, argument: Value, template: Template) -> bool:
    """Whether a key is meant as a function. An everyday word counts only with fitting arguments."""
    listed = argument if isinstance(argument, list) else []
    keyed = argument if isinstance(argument, dict) else {}
    match name:
        case "repeat":
            return "for_each" in keyed
        case "yaql":
            return "expression" in keyed
        case "digest":
            return len(listed) == 2 and listed[0] in _DIGESTS
        case "filter":
            return len(listed) == 2 and isinstance(listed[0], list)
        case "contains" | "equals":
            return len(listed) == 2 and any(map(_reads, listed))
        case "if":
            return len(listed) in (2, 3) and isinstance(listed[0], str | dict)
        case "and" | "or" | "not":
            operands = listed or [argument]
            return all(_reads(each) or each in [*template.conditions] for each in operands)
        case "Ref":
            return isinstance(argument, str)
    return name in FUNCTIONS


def _reads(value: Value) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _READERS


def _misspelt(node: MapNode, template: Template) -> Iterator[Diagnostic]:
    ((key, argument),) = node.value.items()
    # Without a space after its colon, a whole call in braces is one key.
    head, colon, rest = key.partition(":")
    if colon and argument is None and head in template.version.functions:
        message = f"{head} is not called, because no space follows its colon"
        yield warning("function-as-data", message, node.span, f"Write {head}: {rest}")
    elif isinstance(argument, str | list | dict) and (meant := _meant(key)):
        message = f"{key} is not a function, so this map is plain data"
        yield warning("unknown-function", message, node.span, f"Did you mean {meant}?")


@lru_cache(maxsize=4096)
def _meant(key: str) -> str | None:
    if not 6 <= len(key) <= 24:
        return None
    index = _spellings()
    return next((index[each] for each in _one_letter_less(key) if each in index), None)


@cache
def _spellings() -> dict[str, str]:
    """Two words are a slip apart if dropping at most one letter of each makes them equal."""
    names = {name: name for name in FUNCTIONS if "_" in name or "::" in name}
    near = {each: name for name in names for each in _one_letter_less(name)}
    names |= {other: name for name, others in _SYNONYMS.items() for other in others.split()}
    return near | {_one_letter_less(word)[0]: name for word, name in names.items()}


def _one_letter_less(word: str) -> list[str]:
    letters = "".join(filter(str.isalnum, word)).lower()
    return [letters, *(letters[:at] + letters[at + 1 :] for at in range(len(letters)))]


def _never_evaluated(root: YamlNode, place: str) -> Iterator[Diagnostic]:
    for node in walk(root):
        if _reads(node.value):
            message = f"{next(iter(node.value))} is not called in {place}, so it is plain data"
            advice = "Functions work only in resources, outputs and conditions."
            yield warning("function-as-data", message, node.span, advice)
