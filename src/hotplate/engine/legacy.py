"""Reads what Heat gives out when it exports or abandons a stack."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hotplate.address import ROOT, Address
from hotplate.drivers.base import Legacy
from hotplate.errors import UsageError
from hotplate.language.bundle import Bundle

TEMPLATE_NAME, ENVIRONMENT_NAME = "<template>", "<environment>"


class Entry(NamedTuple):
    """One resource. For a nested stack, `id` and `name` are that stack's."""

    id: str | None
    name: str | None = None  # the generated one, where it is known
    members: list[str] | None = None  # the resources in it, if it is a stack
    data: Mapping[str, Any] = {}
    metadata: Mapping[str, Any] = {}
    unhealthy: bool = False

    @property
    def legacy(self) -> Legacy:
        return Legacy(self.data, self.metadata)


def entries_of(export: Any, *, stack_ids: bool = False) -> dict[str, Entry]:
    """By address; the root's is empty. Only a trusted export should keep its `stack_ids`."""
    if not isinstance(export, dict):
        raise _malformed(ROOT)
    entries = _entries({**export, "resources": export.get("resources") or {}}, ROOT)
    return {
        address: entry if stack_ids or entry.members is None else entry._replace(id=None)
        for address, entry in entries
    }


def _entries(given: Any, address: Address) -> Iterator[tuple[str, Entry]]:
    sections = ("resources", "resource_data", "metadata")
    if not isinstance(given, dict) or not all(
        isinstance(given.get(s) or {}, dict) for s in sections
    ):
        raise _malformed(address)
    data, metadata = given.get("resource_data") or {}, given.get("metadata") or {}
    if (inside := given.get("resources")) is None:
        unhealthy = (given.get("action"), given.get("status")) == ("CHECK", "FAILED")
        id = _text(given.get("resource_id"))
        yield str(address), Entry(id, None, None, data, metadata, unhealthy)
        return
    yield (
        str(address),
        Entry(_text(given.get("id")), _text(given.get("name")), [*map(str, inside)], data),
    )
    for name, each in inside.items():
        yield from _entries(each, address.child(str(name)))


def _text(value: Any) -> str | None:
    return str(value) if value else None


def _malformed(address: Address) -> UsageError:
    where = f" at {address}" if address else ""
    return UsageError(f"the data to adopt is not in the form that Heat exports{where}")


def bundle_of(export: Mapping[str, Any]) -> Bundle:
    """The template, files and environment that the stack follows."""
    environment = dict(export.get("environment") or {})
    parameters = environment.pop("parameters", None) or {}
    environment.pop("encrypted_param_names", None)
    # Heat adds an entry for each template that is named by its file.
    registry = environment.get("resource_registry") or {}
    environment["resource_registry"] = {name: to for name, to in registry.items() if to != name}
    files = {
        **(export.get("files") or {}),
        TEMPLATE_NAME: export.get("template"),
        ENVIRONMENT_NAME: environment,
    }
    texts = {
        name: each if isinstance(each, str) else json.dumps(each, indent=2, ensure_ascii=False)
        for name, each in files.items()
    }
    return Bundle(TEMPLATE_NAME, texts, (ENVIRONMENT_NAME,), parameters)
