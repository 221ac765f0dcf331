"""What types, properties and attributes are, in words. They are read only to be shown."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Descriptions(NamedTuple):
    """Those of one type. What has none gets an empty text."""

    summary: str = ""
    properties: Mapping[str, str] = {}  # by the keys that lead to each, joined with dots
    attributes: Mapping[str, str] = {}

    def of_property(self, path: Iterable[object]) -> str:
        """That of the property at a path, in which the indexes of lists do not matter."""
        return self.properties.get(".".join(key for key in path if isinstance(key, str)), "")

    def of_attribute(self, name: str) -> str:
        return self.attributes.get(name, "")


def descriptions_of(type_name: str) -> Descriptions:
    return _all().get(type_name, Descriptions())


@cache
def _all() -> Mapping[str, Descriptions]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return {name: Descriptions(**entry) for name, entry in tomllib.loads(text).items()}
