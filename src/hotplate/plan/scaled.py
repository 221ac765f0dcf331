"""The stored groups whose size is not their template's."""

from __future__ import annotations

from collections.abc import Iterable

from hotplate.address import Address
from hotplate.state.resources import ResourceState
from hotplate.tree.overrides import OVERRIDABLE, Override, override_in


def scaled_groups(rows: Iterable[ResourceState]) -> dict[Address, Override]:
    """The groups among the rows whose size was set from outside their template."""
    groups = (row for row in rows if row.canonical_type in OVERRIDABLE and row.current)
    found = {row.address: override_in(row.contents.private.get("state", {})) for row in groups}
    return {address: override for address, override in found.items() if override is not None}
