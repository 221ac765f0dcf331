"""Names that Designate refuses."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic

_CODE = "cloud-refuses"
_ZONE = "OS::Designate::Zone"


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for each in model.of_type(_ZONE):
        if isinstance(name := each.properties["name"], str) and not name.endswith("."):
            yield each.error(_CODE, "a zone's name must end with a dot", ("name",), "Add one.")
    for records in model.of_type("OS::Designate::RecordSet"):
        zone = model.origin(records.properties["zone"], _ZONE)
        if zone and _lies_outside(name := records.properties.get("name"), zone.properties["name"]):
            message = f"{records.shown(name, 'name')} is not in the zone {zone.label}"
            advice = "End it with the zone's name. A name with no last dot gets that added."
            yield records.error(_CODE, message, ("name",), advice)


def _lies_outside(name: object, zone: object) -> bool:
    if not (isinstance(name, str) and isinstance(zone, str) and name[-1:] == zone[-1:] == "."):
        return False
    return not f".{name.lower()}".endswith(f".{zone.lower()}")
