"""Share types, which say what kind of storage a share gets."""

from __future__ import annotations

from typing import ClassVar

from hotplate.cloud.transport import Json
from hotplate.drivers.base import Resource
from hotplate.drivers.lookup import KINDS, MANILA
from hotplate.drivers.parts import Assembled, ExtraSpecs
from hotplate.drivers.rest import APART, Field

SHARE_TYPES = KINDS["manila.share_type"].collection

_SPECS = ("driver_handles_share_servers", "snapshot_support")  # properties that are extra specs


def _specs_among(resource: Resource) -> Json:
    return {name: str(resource.properties[name]) for name in _SPECS if name in resource.properties}


class _Specs(ExtraSpecs):
    async def wanted(self, resource: Resource, name: str) -> Json:
        return _specs_among(resource) | await super().wanted(resource, name)


class ShareType(Assembled, type="OS::Manila::ShareType"):
    collection = SHARE_TYPES
    fields: ClassVar = {
        "is_public": Field("share_type_access:is_public"),
        **dict.fromkeys(_SPECS, APART),
    }
    parts: ClassVar = {"extra_specs": _Specs(MANILA, SHARE_TYPES.path, "extra_specs")}
    generates_name = False
    natural_key = ("name",)
    unique = (("name",),)

    async def create_body(self, resource: Resource) -> Json:
        return await super().create_body(resource) | {"extra_specs": _specs_among(resource)}
