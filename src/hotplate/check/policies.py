"""A team's own policies, as their files state them. docs/policy.md is their manual."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from hotplate.catalog import type_names
from hotplate.check.lines import lines_of
from hotplate.language.diagnostics import Diagnostic, Severity, Span, TemplateError, over_limit
from hotplate.language.document import parse_document
from hotplate.language.nodes import ListNode, MapNode, ScalarNode, YamlNode
from hotplate.language.spelling import choices, nearest
from hotplate.limits import Limits

RULE_SETS = ("security",)  # what `--select` takes

_CODE = "invalid-policy"
_REQUIRED = ("code", "type", "assert", "message")
_KEYS = (*_REQUIRED, "severity")
_SEVERITIES: dict[str, Severity] = {"error": "error", "warning": "warning"}
_SLIP = 0.9  # how like a built-in type a name must be, to be taken for a misspelling of it
_EXAMPLE = "Start each policy with `- code: NAME`. `hotplate explain invalid-policy` shows one."


class Policy(NamedTuple):
    """An assertion that every resource of some types must meet."""

    code: str
    type: str  # a pattern, in which * stands for any text
    assertion: str  # in yaql
    message: str
    severity: Severity
    span: Span  # of the assertion


class PolicyFile(NamedTuple):
    name: str
    text: str


class Ruleset(NamedTuple):
    """What a stack is held to, beyond the rules that always apply."""

    select: Sequence[str] = ()  # of `RULE_SETS`
    policy_files: Sequence[PolicyFile] = ()

    def joined(self, other: Ruleset) -> Ruleset:
        """The rules of both."""
        select = dict.fromkeys([*self.select, *other.select])
        files = dict.fromkeys([*self.policy_files, *other.policy_files])
        return Ruleset(tuple(select), tuple(files))

    def policies(self, limits: Limits) -> list[Policy]:
        """The policies of all its files. Raises TemplateError, with every mistake of a file."""
        return [policy for file in self.policy_files for policy in _read(file, limits)]


NO_RULESET = Ruleset()


def _read(file: PolicyFile, limits: Limits) -> list[Policy]:
    root = _parsed(file, limits)
    if not isinstance(root, ListNode):
        message = "a policy file must be a list" if root.value else "this file holds no policy"
        raise TemplateError(Diagnostic(_CODE, message, root.span, _EXAMPLE))
    if mistakes := [found for item in root.items for found in _mistakes(item, limits)]:
        raise TemplateError(mistakes)
    return [_policy(item) for item in root.items if isinstance(item, MapNode)]


def _parsed(file: PolicyFile, limits: Limits) -> YamlNode:
    try:
        return parse_document(file.name, file.text, limits)
    except TemplateError as error:
        found = error.diagnostics[0]
        line = "".join(lines_of(file.text)[found.span.line - 1 : found.span.line])
        if re.search(r"type:\s+\*", line):  # YAML takes it for an alias
            found = found._replace(help="Quote a type that starts with *.")
        raise TemplateError(found) from None


def _policy(node: MapNode) -> Policy:
    texts = {key: _text(value) for key, value in node.entries.items()}
    return Policy(
        texts["code"],
        texts["type"],
        texts["assert"],
        " ".join(texts["message"].split()),
        _SEVERITIES[texts.get("severity", "error")],
        node.entries["assert"].span,
    )


def _text(node: YamlNode) -> str:
    """A scalar as text, so that `code: 101` and `assert: false` need no quotes. Else empty."""
    if not isinstance(node, ScalarNode) or node.value is None:
        return ""
    return str(node.value).lower() if isinstance(node.value, bool) else node.text.strip()


def _mistakes(node: YamlNode, limits: Limits) -> Iterator[Diagnostic]:
    if not isinstance(node, MapNode):
        yield Diagnostic(_CODE, "a policy must be a map", node.span, _EXAMPLE)
        return
    for _, again in node.duplicates:
        yield Diagnostic(_CODE, f"this policy has {again.text!r} twice", again.span, _EXAMPLE)
    strangers = [key for key in node.entries if key not in _KEYS]
    for key in strangers:
        message = f"a policy has no key {key!r}"
        yield Diagnostic(_CODE, message, node.keys[key].span, choices(key, _KEYS))
    meant = {nearest(key, _KEYS) for key in strangers}
    for key in _REQUIRED:
        if key not in node.entries and key not in meant:
            yield Diagnostic(_CODE, f"this policy needs the key {key!r}", node.span)
    for key, value in node.entries.items():
        if key in _KEYS:
            yield from _mistakes_in_value(key, value, limits)


def _mistakes_in_value(key: str, node: YamlNode, limits: Limits) -> Iterator[Diagnostic]:
    text, span = _text(node), node.span
    if not text:
        yield Diagnostic(_CODE, f"{key} must be text", span)
    elif key == "code" and not re.fullmatch(r"[\w./:-]+", text):
        yield Diagnostic(_CODE, "a code is one word", span, "Join its parts with hyphens.")
    elif key == "severity" and text not in _SEVERITIES:
        yield Diagnostic(_CODE, f"there is no severity {text!r}", span, choices(text, _SEVERITIES))
    elif key == "type":
        yield from _misspelt_type(text, span)
    elif key == "assert":
        yield from _unreadable_assertion(text, span, limits)


def _misspelt_type(pattern: str, span: Span) -> Iterator[Diagnostic]:
    """A policy on such a type would pass everything. Any other may be one of the team's own."""
    if any(fnmatchcase(name, pattern) for name in type_names()):
        return
    families = {f"{name.rpartition('::')[0]}::*" for name in type_names()}
    if near := nearest(pattern, [*type_names(), *families], _SLIP):
        yield Diagnostic(_CODE, f"there is no type {pattern}", span, f"Did you mean {near!r}?")
    elif not re.fullmatch(r"\S*(::|\.|\*)\S*", pattern):
        advice = "Give one type, such as OS::Nova::Server, or a pattern, such as OS::Nova::*."
        yield Diagnostic(_CODE, f"there is no type {pattern}", span, advice)


def _unreadable_assertion(text: str, span: Span, limits: Limits) -> Iterator[Diagnostic]:
    from hotplate.language import yaql_runner  # slow to load

    try:
        yaql_runner.parse(text, limits)
    except yaql_runner.Exceeded as error:
        yield over_limit(f"reading this assertion {error.what}", error.limit, limits, span)
    except yaql_runner.Failed as error:
        advice = "yaql compares with = and !=, and puts text in plain quotes."
        yield Diagnostic(_CODE, f"this assertion is not valid yaql: {error}", span, advice)
