"""Volumes and buckets."""

from __future__ import annotations

from typing import ClassVar

from hotplate.drivers.aws.translated import Translated, tags_of
from hotplate.drivers.base import Resource
from hotplate.drivers.neutron.common import maps_in
from hotplate.language.values import Properties, Value

_ANYONE = ".r:*"


class Volume(Translated, type="AWS::EC2::Volume"):
    original = "OS::Cinder::Volume"
    holds_data = True
    takes_snapshots = True
    renamed: ClassVar = {
        "AvailabilityZone": "availability_zone",
        "Size": "size",
        "SnapshotId": "backup_id",
    }

    def restated(self, given: Properties) -> Properties:
        return {"metadata": tags_of(given) or None}

    async def looked_up(self, resource: Resource) -> Properties:
        return {"description": resource.name}


class VolumeAttachment(Translated, type="AWS::EC2::VolumeAttachment"):
    original = "OS::Cinder::VolumeAttachment"
    renamed: ClassVar = {
        "Device": "mountpoint",
        "InstanceId": "instance_uuid",
        "VolumeId": "volume_id",
    }

    def predict_reference(self, properties: Properties) -> Value:
        return properties["VolumeId"]


class Bucket(Translated, type="AWS::S3::Bucket"):
    """A Swift container. Its project may always use it, so only the public is let in by name."""

    original = "OS::Swift::Container"
    holds_data = True
    computed: ClassVar = {
        "X-Container-Meta": ("Tags", "WebsiteConfiguration"),
        "X-Container-Read": ("AccessControl",),
    }

    def restated(self, given: Properties) -> Properties:
        meta = {f"S3-Tag-{key}": value for key, value in tags_of(given).items()}
        for context in maps_in([given.get("WebsiteConfiguration")]):
            meta |= {
                "Web-Index": context.get("IndexDocument"),
                "Web-Error": context.get("ErrorDocument"),
            }
        is_public = given.get("AccessControl") in ("PublicRead", "PublicReadWrite")
        return {
            "X-Container-Meta": {name: value for name, value in meta.items() if value is not None},
            "X-Container-Read": _ANYONE if is_public else None,
        }
