"""Metadata and user data that Nova refuses."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from hotplate.check.survey import Resource, Survey
from hotplate.check.topology import SERVER
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import has_unknown

_CODE = "cloud-refuses"
_KEY = re.compile(r"[a-zA-Z0-9_:. -]{1,255}")
_LONGEST_VALUE = 255
_LONGEST_USER_DATA = 65535 // 4 * 3  # Nova counts it in base64


def check(survey: Survey) -> Iterator[Diagnostic]:
    for server in survey.of_type(SERVER):
        yield from _metadata(server)
        text = server.properties.get("user_data")
        if isinstance(text, str) and len(text.encode(errors="replace")) > _LONGEST_USER_DATA:
            message = f"user_data is longer than the {_LONGEST_USER_DATA:,} bytes that Nova takes"
            advice = "Shorten it, or have it download the rest."
            yield server.error(_CODE, message, ("user_data",), advice)


def _metadata(server: Resource) -> Iterator[Diagnostic]:
    metadata = server.properties.get("metadata")
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        at = ("metadata", key)
        if not _KEY.fullmatch(str(key)):
            message = f"Nova does not take {server.shown(key, 'metadata')!r} as a key of metadata"
            advice = "Use up to 255 letters, digits, spaces and the characters - _ : and ."
            yield server.error(_CODE, message, server.span_at(at, key=True), advice)
        elif not has_unknown(value):
            text = value if isinstance(value, str) else json.dumps(value)
            if len(text) > _LONGEST_VALUE:
                message = f"Nova takes up to {_LONGEST_VALUE} characters in a value of metadata"
                yield server.error(_CODE, message, at, "Pass it in user_data instead.")
