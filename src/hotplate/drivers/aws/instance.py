"""AWS::EC2::Instance, which is a server."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from typing import ClassVar

from hotplate.drivers.aws.translated import Translated, tags_of
from hotplate.drivers.base import HeatRecord, Resource
from hotplate.drivers.neutron.common import maps_in
from hotplate.language.values import Properties, Value, has_unknown

_ADDRESSES = ("PrivateDnsName", "PrivateIp", "PublicDnsName", "PublicIp")
_GROUPS = ("SecurityGroups", "SecurityGroupIds")
_NETWORKS = ("NetworkInterfaces", "SubnetId")


class Instance(Translated, type="AWS::EC2::Instance"):
    original = "OS::Nova::Server"
    takes_snapshots = True
    renamed: ClassVar = {
        "AvailabilityZone": "availability_zone",
        "ImageId": "image",
        "InstanceType": "flavor",
        "KeyName": "key_name",
        "UserData": "user_data",
    }
    computed: ClassVar = {"metadata": ("Tags",), "networks": _NETWORKS, "security_groups": _GROUPS}

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        interfaces = properties.get("NetworkInterfaces")
        if isinstance(interfaces, list) and interfaces and not has_unknown(interfaces):
            if any(map(properties.get, _GROUPS)):
                return {"NetworkInterfaces": "give the security groups as each one's GroupSet"}
            if None in map(_port_of, interfaces):
                return {"NetworkInterfaces": "each is an id, or a map with a NetworkInterfaceId"}
        disks = maps_in(properties.get("BlockDeviceMappings"))
        if not has_unknown(disks) and not all(d.get("Ebs", {}).get("SnapshotId") for d in disks):
            return {"BlockDeviceMappings": "each needs an Ebs with a SnapshotId"}
        return {}

    def restated(self, given: Properties) -> Properties:
        groups = [g for name in _GROUPS if isinstance(given.get(name), list) for g in given[name]]
        return {
            "block_device_mapping": list(_disks(given)) or None,
            "metadata": tags_of(given),
            "networks": _networks(given),
            "scheduler_hints": _hints(given) or None,
            "security_groups": groups,
        }

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await self.adopt(resource)
        if port := heat_record.data.get("port_id"):  # Heat gives it no name to be known by
            resource.driver_data["ports"] = [port]

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {"AvailabilityZone", *(_ADDRESSES if changed.isdisjoint(_NETWORKS) else ())}

    def attributes_from(self, resource: Resource, theirs: Mapping[str, Value]) -> dict[str, Value]:
        server = theirs["show"]
        return dict.fromkeys(_ADDRESSES, theirs["first_address"] or "0.0.0.0") | {
            "AvailabilityZone": server.get("OS-EXT-AZ:availability_zone"),
            "show": server,
        }


def _port_of(interface: Value) -> Value:
    return interface.get("NetworkInterfaceId") if isinstance(interface, dict) else interface


def _networks(given: Properties) -> list[Properties] | None:
    interfaces = given.get("NetworkInterfaces")
    if not interfaces or not isinstance(interfaces, list):
        return [{"subnet": given["SubnetId"]}] if given.get("SubnetId") else None

    def place(numbered: tuple[int, Value]) -> int:
        position, interface = numbered
        index = str(interface.get("DeviceIndex")) if isinstance(interface, dict) else ""
        return int(index[:9]) if index.isdecimal() else position

    return [{"port": _port_of(each)} for _, each in sorted(enumerate(interfaces), key=place)]


def _disks(given: Properties) -> Iterator[Properties]:
    for mapping in maps_in(given.get("BlockDeviceMappings")):
        for source in maps_in([mapping.get("Ebs")]):
            yield {
                "device_name": mapping.get("DeviceName"),
                "snapshot_id": source.get("SnapshotId"),
                "volume_size": source.get("VolumeSize"),
                "delete_on_termination": source.get("DeleteOnTermination"),
            }
    for volume in maps_in(given.get("Volumes")):
        yield {"device_name": volume.get("Device"), "volume_id": volume.get("VolumeId")}


def _hints(given: Properties) -> Properties:
    """A key that is given several times has a list of values."""
    values: dict[str, list[Value]] = {}
    for hint in maps_in(given.get("NovaSchedulerHints")):
        values.setdefault(str(hint.get("Key")), []).append(hint.get("Value"))
    return {key: each[0] if len(each) == 1 else each for key, each in values.items()}
