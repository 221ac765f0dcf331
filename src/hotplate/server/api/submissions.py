"""Turns the body of a create, an update or a validation into a bundle and its settings."""

from __future__ import annotations

import json
from typing import Any

from hotplate.app import RefusedError
from hotplate.importing import heat_export
from hotplate.importing.heat_export import ENVIRONMENT_NAME, TEMPLATE_NAME
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.project.sources import fetch_missing
from hotplate.server.api.call import Call, Json, as_flag, as_number, storable
from hotplate.server.api.errors import bad_request, not_supported
from hotplate.state.options import PlanOptions
from hotplate.state.records import Settings

_LONGEST_TAG = 80
_SECTIONS = ("parameters", "parameter_defaults", "resource_registry")


def bundle_of(call: Call) -> Bundle:
    if not (bundle := _as_sent(call)).template:
        raise bad_request("No template specified")
    return _completed(call, bundle)


def bundle_of_adoption(call: Call, export: Json) -> Bundle:
    """What the export holds, with what the request gives in its place."""
    environment = export.get("environment") or {}
    parts = [environment, export.get("files") or {}]
    if isinstance(environment, dict):
        parts += (environment.get(section) or {} for section in _SECTIONS)
    if not export.get("template") or not all(isinstance(each, dict) for each in parts):
        raise bad_request("Invalid adopt data: it is not in the form that an export has.")
    return patched_bundle(call, Program(heat_export.bundle_of(export), call.service.engine.limits))


def patched_bundle(call: Call, previous: Program) -> Bundle:
    """The stored revision, with what the request gives in its place."""
    old, sent = previous.bundle, _as_sent(call)
    files = {name: text for name, text in old.files.items() if name not in old.environments}
    if sent.template:
        del files[old.template]
    sent = sent._replace(template=sent.template or old.template, files={**files, **sent.files})
    sent = _completed(call, sent)
    new = Program(sent, previous.limits)
    if any(each.severity == "error" for each in new.environment.diagnostics):
        raise RefusedError(new.environment.diagnostics, new)
    earlier, later = previous.environment.data, new.environment.data
    cleared = call.field("clear_parameters", list, default=[])
    kept = {name: value for name, value in earlier["parameters"].items() if name not in cleared}
    parameters = {k: v for k, v in (kept | later["parameters"]).items() if k in new.root.parameters}
    defaults = earlier["parameter_defaults"] | later["parameter_defaults"]
    registry = _merged(earlier["resource_registry"], later["resource_registry"])
    now = sent.files[sent.template], parameters, defaults, registry
    before = old.files[old.template], *(earlier[section] for section in _SECTIONS)
    if now == before and call.field("files", dict, default={}).items() <= old.files.items():
        return old
    files = {name: text for name, text in sent.files.items() if name not in sent.environments}
    files[ENVIRONMENT_NAME] = _text({"parameter_defaults": defaults, "resource_registry": registry})
    return Bundle(sent.template, files, (ENVIRONMENT_NAME,), parameters)


def _merged(old: Json, new: Json) -> Json:
    both = (name for name in new if isinstance(new[name], dict) and isinstance(old.get(name), dict))
    return old | new | {name: _merged(old[name], new[name]) for name in both}


def _as_sent(call: Call) -> Bundle:
    if call.field("files_container", str):
        raise not_supported("files_container")
    files = {name: _text(each) for name, each in call.field("files", dict, default={}).items()}
    root = call.field("template_url", str, default="")
    if (template := call.field("template", str, dict)) is not None:
        root, files[TEMPLATE_NAME] = TEMPLATE_NAME, _text(template)
    parameters = call.field("parameters", dict, default={})
    if names := call.field("environment_files", list):
        if not all(isinstance(each, str) for each in names):
            raise bad_request("environment_files must be a list of names.")
        # Clients send the merged `environment` as well, and Heat ignores it.
        return Bundle(root, files, tuple(names), parameters, parameters_win=False)
    if environment := call.field("environment", str, dict):
        files[ENVIRONMENT_NAME] = _text(environment)
    return Bundle(root, files, (ENVIRONMENT_NAME,) if environment else (), parameters)


def _completed(call: Call, bundle: Bundle) -> Bundle:
    if bundle.template in bundle.files and not call.config.template_hosts:
        return bundle
    return fetch_missing(bundle, call.config.template_hosts, call.service.engine.limits)


def _text(document: Any) -> str:
    """A document as text. Clients send it parsed, and a line to a key gives findings a place."""
    if isinstance(document, str):
        return document
    try:
        return json.dumps(document, indent=1)
    except RecursionError:
        raise bad_request("A document is nested too deeply.") from None


def settings_of(call: Call, earlier: Settings, *, keeps_tags: bool = False) -> Settings:
    # Without a `public_url`, guests are told to call where the stack's maker did.
    settings = earlier.evolve(
        owner=earlier.owner or call.caller.user_name, signal_url=earlier.signal_url or call.root_url
    )
    if (given := call.body.get("disable_rollback")) is not None:
        settings = settings.evolve(disable_rollback=as_flag("disable_rollback", given))
    if minutes := as_number("timeout_mins", call.body.get("timeout_mins") or 0):
        settings = settings.evolve(timeout_minutes=minutes)
    if (tags := call.field("tags", str, list)) is not None or not keeps_tags:
        settings = settings.evolve(tags=_tags(tags or []))
    return settings


def _tags(given: str | list[Any]) -> str:
    tags = given.split(",") if isinstance(given, str) else given
    for tag in tags:
        if not isinstance(tag, str) or len(tag) > _LONGEST_TAG or "," in tag:
            raise bad_request(
                f"Invalid tag: each is text of up to {_LONGEST_TAG} characters, without a comma."
            )
    return storable("tags", ",".join(dict.fromkeys(filter(None, tags))))


def plan_options_of(call: Call, settings: Settings) -> PlanOptions:
    rolls_back = not settings.disable_rollback
    return PlanOptions(roll_back_on_failure=rolls_back, timeout=timeout_of(call, settings))


def timeout_of(call: Call, settings: Settings) -> float | None:
    return 60 * (settings.timeout_minutes or call.config.default_timeout_minutes) or None
