"""A section that a slip of indentation has made part of the description."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.nodes import MapNode
from hotplate.language.values import Value

_CONTENT = {"parameters": "type", "resources": "type", "outputs": "value"}


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for template in model.templates.values():
        root, spelt = template.document, template.version.spelt
        if not isinstance(root, MapNode) or not template.description:
            continue
        for section, key in _CONTENT.items():
            name = spelt(section)
            if name not in root.entries and _holds(template.description, name, spelt(key)):
                message = f"{name} is indented under the description, so it is only text"
                advice = f"Move {name}: to the start of its line, and what follows with it."
                yield warning(
                    "misplaced-section", message, root.keys[spelt("description")].span, advice
                )


def _holds(description: Value, section: str, key: str) -> bool:
    if isinstance(description, dict):
        return section in description
    # A folded text may have the section's name at the end of any line.
    return bool(re.search(rf"\b{section}:\s+[\w-]+:\s[\s\S]{{0,200}}?\b{key}:", str(description)))
