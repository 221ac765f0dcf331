"""The metadata of a server or a volume, as a template can hold it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import count

from hotplate.check.security.names import names_a_secret
from hotplate.importing.generating.drafts import Call, Draft
from hotplate.language.bundle import TEMPLATE_SUFFIXES
from hotplate.language.functions import FUNCTIONS

_SECRET_VALUE = re.compile(r"PRIVATE KEY-----|://[^/\s:@]*:[^/\s@]+@")


def add_metadata(draft: Draft, metadata: Mapping[str, str]) -> None:
    """Give the draft the metadata, without what looks like a secret."""
    secret = [
        k for k, value in metadata.items() if names_a_secret(k) or _SECRET_VALUE.search(value)
    ]
    if public := {key: metadata[key] for key in sorted(metadata) if key not in secret}:
        draft.properties["metadata"] = _as_data(public)
    if secret:
        # Otherwise the next change to the metadata would take those keys off the object.
        draft.ignored.append("metadata")
        keys = ", ".join(sorted(secret))
        draft.gaps.append(f"its metadata is in ignore_changes, and lacks what looks secret: {keys}")


def _as_data(metadata: dict[str, str]) -> dict[str, str] | Call:
    """HOT cannot quote a key that reads as a call or names a file, so `map_replace` puts it in."""
    spare = (name for number in count(1) if (name := f"key_{number}") not in metadata)
    stand_ins = {
        key: next(spare)
        for key, value in metadata.items()
        if key in FUNCTIONS or (key == "type" and value.endswith(TEMPLATE_SUFFIXES))
    }
    if not stand_ins:
        return metadata
    written = {stand_ins.get(key, key): value for key, value in metadata.items()}
    keys = {stand_in: key for key, stand_in in stand_ins.items()}
    return Call("map_replace", [written, {"keys": keys}], metadata)
