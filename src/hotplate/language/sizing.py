"""Finds how many parts a text has before they are made, which takes a fraction of the cost."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from itertools import islice

import yaml

from hotplate.budget import counted, is_budgeted, spend
from hotplate.language.nodes import YamlMark
from hotplate.language.values import Value

YamlParser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

# It takes any text in linear time, so a string need not be closed.
_JSON_NODE = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{]|[^\s,:\[\]{}"]+')
_JSON_NODE_BYTES = 100
_PIECE_BYTES = 64
_BATCH = 50_000


def json_nodes(text: str) -> Iterator[re.Match[str]]:
    """The start of each key, scalar, list and map."""
    return _JSON_NODE.finditer(text)


def yaml_nodes(text: str, deepest: int) -> Iterator[YamlMark]:
    """The start of each node that is written out, up to a fault or too great a depth."""
    depth = 0
    try:
        for event in iter(YamlParser(text).get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent or kind is yaml.AliasEvent:
                yield event.start_mark
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                depth -= 1
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if (depth := depth + 1) > deepest:
                    return
                yield event.start_mark
    except (yaml.YAMLError, UnicodeError):
        return  # whoever builds the nodes meets it again, and reports it


def pay_for_json(text: str) -> None:
    """Count the nodes that a JSON text will have once it is parsed, if there is a budget."""
    if is_budgeted():
        nodes = json_nodes(text)
        while count := sum(1 for _ in islice(nodes, _BATCH)):
            spend(count * _JSON_NODE_BYTES)


def load_json(text: str) -> Value:
    """`json.loads`, for text that a template or its caller gives."""
    pay_for_json(counted(text))
    return json.loads(text)


def split_text(text: str, separator: str | None) -> list[str]:
    """`str.split`, for text that a template or its caller gives."""
    if is_budgeted():
        # Without a separator, every other character may start a piece.
        pieces = text.count(separator) if separator else len(text) // 2
        spend(sys.getsizeof(text) + pieces * _PIECE_BYTES)
    return text.split(separator)
