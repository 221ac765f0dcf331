"""Metadata and user data that Nova refuses."""

from __future__ import annotations

import json
from collections.abc import Iterator

from hotplate.catalog.limits import (
    LONGEST_ENCODED_USER_DATA,
    LONGEST_SERVER_METADATA,
    SERVER_METADATA_KEY,
)
from hotplate.check.model import CheckModel, Resource
from hotplate.check.topology import SERVER
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.values import has_unknown

_CODE = "cloud-refuses"
_LONGEST_USER_DATA = LONGEST_ENCODED_USER_DATA // 4 * 3  # Nova counts it in base64


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for server in model.of_type(SERVER):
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
        if not SERVER_METADATA_KEY.fullmatch(str(key)):
            message = f"Nova does not take {server.shown(key, 'metadata')!r} as a key of metadata"
            advice = "Use up to 255 letters, digits, spaces and the characters - _ : and ."
            yield server.error(_CODE, message, server.span_at(at, key=True), advice)
        elif not has_unknown(value):
            text = value if isinstance(value, str) else json.dumps(value)
            if len(text) > LONGEST_SERVER_METADATA:
                message = (
                    f"Nova takes up to {LONGEST_SERVER_METADATA} characters in a value of metadata"
                )
                yield server.error(_CODE, message, at, "Pass it in user_data instead.")
