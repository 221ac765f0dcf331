"""Reads what Heat gives out when it exports or abandons a stack."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hotplate.address import ROOT, Address
from hotplate.engine.operations.adopt import Entry
from hotplate.errors import UsageError
from hotplate.language.bundle import Bundle

TEMPLATE_NAME, ENVIRONMENT_NAME = "<template>", "<environment>"


def entries_of(export: Any, *, stack_ids: bool = False) -> dict[str, Entry]:
    """An export's resources by address. Only a trusted one should keep its `stack_ids`."""
    if not isinstance(export, dict):
        raise _malformed(ROOT)
    entries = _entries({**export, "resources": export.get("resources") or {}}, ROOT, "")
    return {
        address: entry if stack_ids or entry.members is None else entry.evolve(id=None)
        for address, entry in entries
    }


def _entries(given: Any, address: Address, type: str) -> Iterator[tuple[str, Entry]]:
    data, metadata, inside = (
        _section(given, name, address) for name in ("resource_data", "metadata", "resources")
    )
    if given.get("resources") is None:
        id, state = _text(given.get("resource_id")), f"{given.get('action')}_{given.get('status')}"
        yield str(address), Entry(type, id, None, None, data, metadata, state)
        return
    id, stack_name = _text(given.get("id")), _text(given.get("name"))
    yield str(address), Entry(type, id, stack_name, list(map(str, inside)), data)
    for name, each in inside.items():
        yield from _entries(each, address.child(str(name)), _type_of(given, name, address))


def _type_of(stack: Any, name: str, address: Address) -> str:
    """The entry of a nested stack does not say it, so it is read from the template."""
    template, environment = (_section(stack, part, address) for part in ("template", "environment"))
    defined = _section(template, "Resources" if "Resources" in template else "resources", address)
    definition = _section(defined, name, address)
    type = str(definition.get("type") or definition.get("Type") or "")
    return str(_section(environment, "resource_registry", address).get(type, type))


def _section(given: Any, name: str, address: Address) -> dict[str, Any]:
    if isinstance(given, dict) and isinstance(section := given.get(name) or {}, dict):
        return section
    raise _malformed(address)


def _text(value: Any) -> str | None:
    return str(value) if value else None


def _malformed(address: Address) -> UsageError:
    where = f" at {address}" if address else ""
    return UsageError(f"the data to adopt is not in the form that Heat exports{where}")


def bundle_of(export: Mapping[str, Any]) -> Bundle:
    """The template, files and environment that the stack follows."""
    environment = dict(_section(export, "environment", ROOT))
    parameters = _section(environment, "parameters", ROOT)
    environment.pop("parameters", None)
    environment.pop("encrypted_param_names", None)
    # Heat adds an entry for each template that is named by its file.
    registry = _section(environment, "resource_registry", ROOT)
    environment["resource_registry"] = {name: to for name, to in registry.items() if to != name}
    files = {
        **_section(export, "files", ROOT),
        TEMPLATE_NAME: export.get("template"),
        ENVIRONMENT_NAME: environment,
    }
    texts = {
        name: each if isinstance(each, str) else json.dumps(each, indent=2, ensure_ascii=False)
        for name, each in files.items()
    }
    return Bundle(TEMPLATE_NAME, texts, (ENVIRONMENT_NAME,), parameters)
