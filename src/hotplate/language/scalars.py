"""The types that YAML 1.1 gives to scalars, as they reach Heat's engine."""

from __future__ import annotations

import json
from typing import Any, Final

import yaml

from hotplate.language.values import Value

TAG = "tag:yaml.org,2002:"
MERGE: Final = object()  # the value of the key <<

_RESOLVERS: dict[str, list[tuple[str, Any]]] = yaml.resolver.Resolver.yaml_implicit_resolvers
_TEXT_TAGS = ("!", TAG + "str", TAG + "timestamp")
_TYPED_TAGS = {TAG + name for name in ("null", "bool", "int", "float", "binary")}
_LONGEST_NUMBER = 1000  # far below the length at which Python refuses to print an integer
_constructor = yaml.constructor.SafeConstructor()


def scalar_value(text: str, tag: str | None, plain: bool, is_key: bool) -> Value:
    """Raises ValueError, with the cause, for a scalar that Heat cannot read."""
    if plain:
        for implied, pattern in _RESOLVERS.get(text[:1], ()):
            if pattern.match(text):
                tag = implied
                break
    if tag is None or tag in _TEXT_TAGS:
        return text
    if tag in (TAG + "merge", TAG + "value"):
        if not is_key:
            raise ValueError(f"YAML reserves a bare {text}")
        return MERGE if tag == TAG + "merge" else text
    if tag not in _TYPED_TAGS:
        raise ValueError(f"the tag {tag} is not supported")
    if tag == TAG + "int" and len(text) > _LONGEST_NUMBER:
        raise ValueError("this number has too many digits")
    try:
        value = _constructor.yaml_constructors[tag](_constructor, yaml.ScalarNode(tag, text))
        return value.decode() if isinstance(value, bytes) else value
    except (ValueError, LookupError, OverflowError, yaml.YAMLError):
        raise ValueError(f"this is not a valid {tag.removeprefix(TAG)}") from None


def key_text(key: Value) -> str:
    return key if isinstance(key, str) else json.dumps(key)
