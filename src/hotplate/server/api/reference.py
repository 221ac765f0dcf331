"""What the service says of itself: its workers, types, template versions and functions."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.metadata import version

import regex

from hotplate.catalog import PropertyPath, ResourceType, resource_type
from hotplate.catalog.descriptions import Descriptions, descriptions_of
from hotplate.language.functions.summaries import SUMMARIES
from hotplate.language.versions import ALIASES, LATEST, VERSIONS, Version
from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import ApiError, bad_request, not_found, not_supported
from hotplate.server.api.routing import Role, Routes
from hotplate.server.api.stack_views import timestamp
from hotplate.server.api.type_policy import offered, require_use
from hotplate.server.api.validation import CFN_TYPES, cfn_constraint
from hotplate.store.workers import REPORT_SECONDS, workers_on

routes = Routes()

_STATUSES = ("UNKNOWN", "SUPPORTED", "DEPRECATED", "UNSUPPORTED", "HIDDEN")
_LONGEST_PATTERN = 200
_PARAMETER_TYPES = {
    "integer": "number",
    "list": "comma_delimited_list",
    "map": "json",
    "any": "json",
}


@routes.add("GET", "/build_info", Role.READER)
def build_info(call: Call) -> Json:
    revision = {"revision": f"hotplate {version('hotplate')}"}
    return {"api": revision, "engine": revision}


@routes.add("GET", "/services", Role.ADMIN)
def list_services(call: Call) -> Json:
    """The workers, in the shape of Heat's engines."""
    services = [
        {
            "id": worker.id,
            "engine_id": worker.id,
            "binary": "hotplate",
            "topic": "engine",
            "host": worker.host,
            "hostname": worker.host,
            "report_interval": REPORT_SECONDS,
            "created_at": timestamp(worker.started_at),
            "updated_at": timestamp(worker.seen_at),
            "deleted_at": None,
            "status": "up" if worker.is_up else "down",
        }
        for worker in workers_on(call.store.database)
    ]
    return {"services": services}


@routes.add("GET", "/resource_types", Role.READER, slow=True)
def list_types(call: Call) -> Json:
    status, since = call.value("support_status"), call.value("version")
    if status not in (None, *_STATUSES):
        raise bad_request(f"Invalid support status and should be one of {_STATUSES}", "Invalid")
    names = [
        kind.name
        for kind in offered(call)
        if status in (None, kind.support.status) and since in (None, kind.support.since)
    ]
    names = _matching(call.value("name") or "", names)
    if call.flag("with_description"):
        described = [
            {"resource_type": name, "description": descriptions_of(name).summary} for name in names
        ]
        return {"resource_types": described}
    return {"resource_types": names}


def _matching(pattern: str, names: list[str]) -> list[str]:
    """The names that match. As in Heat, an invalid regular expression matches nothing."""
    # A counted repeat is unrolled when it is compiled, where no timeout applies.
    if len(pattern) > _LONGEST_PATTERN or "{" in pattern:
        return []
    try:
        return [name for name in names if regex.match(pattern, name, timeout=0.05)]
    except (regex.error, TimeoutError):
        return []


def _kind(call: Call) -> ResourceType:
    if (kind := resource_type(call["type_name"])) is None:
        raise not_found("Resource Type", call["type_name"])
    require_use(call, kind.name)
    if kind.support.status == "HIDDEN":
        raise not_supported(kind.name)
    return kind


def _current(entries: Mapping[str, Json]) -> dict[str, Json]:
    return {
        name: entry
        for name, entry in entries.items()
        if entry.get("support", {}).get("status") != "HIDDEN" and entry.get("implemented", True)
    }


@routes.add("GET", "/resource_types/{type_name}", Role.READER)
def show_type(call: Call) -> Json:
    kind = _kind(call)
    raw, words = kind.raw, descriptions_of(kind.name)
    shown = {
        "resource_type": call["type_name"],
        "support_status": _support(raw["support"]),
        "properties": {
            name: _property(each, words, (name,))
            for name, each in _current(raw["properties"]).items()
        },
        "attributes": {
            name: {
                "description": words.of_attribute(name),
                **({"type": each["type"]} if each["type"] else {}),
            }
            for name, each in _current(raw["attributes"]).items()
        },
    }
    return {**shown, "description": words.summary} if call.flag("with_description") else shown


def _support(raw: Json) -> Json:
    previous = _support(raw["previous"]) if raw.get("previous") else None
    status = {"status": raw["status"], "version": raw.get("since")}
    return {**status, "message": None, "previous_status": previous}


def _property(raw: Json, words: Descriptions, path: PropertyPath) -> Json:
    flags = {name: raw.get(name, False) for name in ("required", "update_allowed", "immutable")}
    shown: Json = {key: raw[key] for key in ("type", "default", "constraints") if key in raw}
    if "items" in raw:
        shown["schema"] = {"*": _property(raw["items"], words, (*path, 0))}
    elif inner := raw.get("schema"):
        shown["schema"] = {
            name: _property(each, words, (*path, name)) for name, each in inner.items()
        }
    return {"description": words.of_property(path), **shown, **flags}


@routes.add("GET", "/resource_types/{type_name}/template", Role.MEMBER)
def type_template(call: Call) -> Json:
    """A template that wraps one resource, as the start of a provider for its type."""
    style = (call.value("template_type") or "cfn").lower()
    if style not in ("cfn", "hot"):
        raise bad_request(f"Template type is not supported: {style}. Use cfn or hot.")
    kind, is_hot = _kind(call), style == "hot"
    form = LATEST if is_hot else VERSIONS["2012-12-12"]
    name, key = kind.name.rpartition(":")[2], form.spelt
    properties = _current(kind.raw["properties"])
    argument, reference, attribute = (
        ("get_param", "get_resource", "get_attr") if is_hot else ("Ref", "Ref", "Fn::GetAtt")
    )
    outputs: Json = {each: {attribute: [name, each]} for each in _current(kind.raw["attributes"])}
    outputs["OS::stack_id"] = {reference: name}
    parameter = _hot_parameter if is_hot else _cfn_parameter
    return {
        form.version_key: form.name,
        key("description"): f"Initial template of {name}",
        key("parameters"): {each: parameter(raw) for each, raw in properties.items()},
        key("resources"): {
            name: {
                key("type"): kind.name,
                key("properties"): {each: {argument: each} for each in properties},
            }
        },
        key("outputs"): {each: {key("value"): value} for each, value in outputs.items()},
    }


def _hot_parameter(raw: Json) -> Json:
    parameter: Json = {"type": _PARAMETER_TYPES.get(raw["type"], raw["type"])}
    if "default" in raw:
        parameter["default"] = raw["default"]
    if plain := [each for each in raw.get("constraints", ()) if "custom_constraint" not in each]:
        parameter["constraints"] = plain
    return parameter


def _cfn_parameter(raw: Json) -> Json:
    hot = _hot_parameter(raw)
    parameter: Json = {"Type": CFN_TYPES[hot["type"]]}
    if "default" in hot:
        parameter["Default"] = hot["default"]
    for entry in hot.get("constraints", ()):
        for key in entry.keys() - {"description", "modulo"}:
            parameter |= cfn_constraint(key, entry[key])
    return parameter


def _full_name(each: Version, name: str = "") -> str:
    return f"{each.version_key}.{name or each.name}"


def _aliases(each: Version) -> list[str]:
    return [_full_name(each, alias) for alias, name in ALIASES.items() if name == each.name]


@routes.add("GET", "/template_versions", Role.READER)
def list_versions(call: Call) -> Json:
    return {
        "template_versions": [
            {"version": _full_name(each), "type": each.format, "aliases": _aliases(each)}
            for each in VERSIONS.values()
        ]
    }


@routes.add("GET", "/template_versions/{template_version}/functions", Role.READER)
def list_functions(call: Call) -> Json:
    asked = call["template_version"]
    for each in VERSIONS.values():
        if asked in (_full_name(each), *_aliases(each)):
            conditional = each.condition_functions if call.flag("with_condition_func") else {}
            return {
                "template_functions": [
                    {"functions": name, "description": SUMMARIES[name]}
                    for name in {**each.functions, **conditional}
                ]
            }
    raise ApiError(404, "NotFound", f"Template with version {asked} not found")
