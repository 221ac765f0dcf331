"""OS::Nova::Server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from hotplate.catalog import ResourceType
from hotplate.cloud.transport import Json
from hotplate.drivers.base import (
    RUN_STATE,
    Casualty,
    Driver,
    Effect,
    HeatRecord,
    Loss,
    Observation,
    Resource,
    ResourceError,
)
from hotplate.drivers.cinder.backups import delete as delete_backup
from hotplate.drivers.cinder.volume import delete_volume
from hotplate.drivers.compute import (
    GONE,
    SERVERS,
    built_server,
    fetch_at,
    is_going,
    is_idle,
    text_values,
    unsaved,
)
from hotplate.drivers.heat import access, agents
from hotplate.drivers.lookup import look_up, resolve
from hotplate.drivers.nova import actions, backups, boot, disks, interfaces, user_data
from hotplate.drivers.nova.attributes import all_attributes, basic_attributes
from hotplate.drivers.nova.interfaces import Interfaces
from hotplate.drivers.requirements import Transition, boot_disk, rebuilds_on_volume
from hotplate.drivers.rest import marker
from hotplate.drivers.retry import retry_after_lost_reply
from hotplate.language.values import Properties, Value

_SHOWN_MICROVERSION = "2.96"  # the one at which Heat reads `show`
_OTHER_COLLECTORS = ("ec2",)  # images expect their agent to read Nova's metadata too
_CAN_REBUILD = ("ACTIVE", "SHUTOFF", "ERROR", "REBUILD")
_IMAGE = "snapshot_image_id"  # in a snapshot's data

# What each update policy makes of a change to its property.
_POLICIES: Mapping[str, Mapping[str, Effect]] = {
    "flavor": {"RESIZE": Effect.UPDATE},
    "image": {"REBUILD": Effect.REBUILD, "REBUILD_PRESERVE_EPHEMERAL": Effect.REBUILD},
    "user_data": {"IGNORE": Effect.UPDATE, "REBUILD": Effect.REBUILD},
}
# The properties whose update in place can change each attribute.
_SOURCES: Mapping[str, Set[str]] = {
    "name": {"name"},
    "tags": {"tags"},
    "networks": {"networks"},
    "addresses": {"networks"},
    "first_address": {"networks"},
    "instance_name": set(),
    "accessIPv4": set(),
    "accessIPv6": set(),
}


class Server(Driver, type="OS::Nova::Server"):
    """A server, with the ports and volumes that are made for it, and its agent's credentials."""

    secret_attributes = frozenset({"console_urls", "os_collect_config"})
    takes_snapshots = True

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        refused = {}
        if properties.get("reservation_id"):
            refused["reservation_id"] = "Nova chooses reservation ids itself"
        typed = any(disk.get("volume_type") for disk in disks.disks(properties))
        rebuilds = properties.get("user_data_update_policy") == "REBUILD"
        if properties.get("personality") and (typed or rebuilds):
            other = "a block device's volume_type" if typed else "user_data_update_policy REBUILD"
            refused["personality"] = f"no version of Nova's API takes both it and {other}"
        for entry in disks.entries(properties, "networks"):
            if entry.get("port") and entry.get("port_extra_properties"):
                refused["networks"] = "port_extra_properties cannot change a given port"
        return refused

    def transports(self, properties: Properties) -> Mapping[str, Value]:
        polls = user_data.has_agent(properties)
        return {agents.TRANSPORT: properties[agents.TRANSPORT]} if polls else {}

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        if name in _POLICIES:
            return _POLICIES[name].get(new.get(f"{name}_update_policy", ""), Effect.REPLACE)
        return super().effect(kind, name, old, new)

    def loss(self, properties: Properties) -> Loss:
        return Loss.LOCAL

    def rebuild_loss(self, properties: Properties) -> Loss:
        return Loss.STORED if boot_disk(properties) else Loss.LOCAL

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        if rebuilds_on_volume(Transition(new, old)) and not actions.can_reimage(new):
            return {"user_data": actions.NOT_ITS_VOLUME}
        return {}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        return {"name": properties["name"]} if properties.get("name") else {}

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return {name for name, sources in _SOURCES.items() if not sources & changed}

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        held = disks.claims(properties)
        for entry in disks.entries(properties, "networks"):
            held |= interfaces.port_claims(entry) | interfaces.floating_claims(entry)
        return held

    def floating_ports(self, driver_data: Mapping[str, Any]) -> Set[str]:
        return set(driver_data.get("floating_ips", {}).values())

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        networks = list(disks.entries(properties, "networks")) or [{}]
        sizes = disks.new_volume_sizes(properties)
        usage = {
            "compute.instances": 1,
            f"compute.flavor:{properties['flavor']}": int(isinstance(properties["flavor"], str)),
            "network.port": sum(
                not entry.get("port") and entry.get("allocate_network") != "none"
                for entry in networks
            ),
            "volume.volumes": len(sizes),
            "volume.gigabytes": sum(size for size in sizes if isinstance(size, int)),
        }
        return {key: count for key, count in usage.items() if count}

    async def prepare(self, resource: Resource) -> None:
        request = await boot.create_request(resource, {})
        resource.driver_data["image"] = request["server"]["imageRef"]
        await Interfaces(resource).prepare()
        resource.private["user_data"] = boot.user_data_digest(resource.properties)
        if name := resource.properties.get("name"):
            resource.driver_data["token_in"] = "description"
            resource.private["first_name"] = name
        if resource.properties.get("admin_user"):
            resource.host.note(resource, "admin_user has no effect, as in Heat: the image decides")

    async def find(self, resource: Resource) -> str | None:
        return next(iter(await self.marked(resource)), None)

    async def marked(self, resource: Resource) -> Sequence[str]:
        if resource.driver_data.get("token_in") == "description":
            name, field, value = resource.private.get("first_name"), "description", marker(resource)
        else:
            name = value = boot.generated_name(resource)
            field = "name"
        filters = {"name": boot.name_pattern(name)} if name else {}
        listed = await resource.host.cloud.search(SERVERS, filters)
        return [server["id"] for server in listed if server.get(field) == value]

    @retry_after_lost_reply
    async def delete_twin(self, resource: Resource, id: str) -> None:
        cloud = resource.host.cloud
        server = await cloud.watch(SERVERS, id, is_idle, "to finish its task")
        made = await disks.made_with(resource, server) if server else []
        await actions.delete(cloud, id)
        for volume_id in made:
            await delete_volume(cloud, volume_id)

    async def create(self, resource: Resource) -> None:
        if user_data.has_agent(resource.properties):
            await agents.set_up_agent(resource, _OTHER_COLLECTORS)
        request = await boot.create_request(resource, await self._restored_volumes(resource))
        request["server"]["networks"] = await self._networks(resource)
        reply = await resource.host.cloud.post(
            "compute", SERVERS.path, request, microversion=boot.microversion(resource.properties)
        )
        resource.id = reply["server"]["id"]

    @retry_after_lost_reply
    async def _restored_volumes(self, resource: Resource) -> Mapping[int, str]:
        return await backups.restore(resource)

    @retry_after_lost_reply
    async def _networks(self, resource: Resource) -> str | list[Json]:
        return await Interfaces(resource).for_boot()

    async def complete(self, resource: Resource) -> None:
        server = actions.unless_in_error(await built_server(resource.host.cloud, _id(resource)))
        resource.attributes = await basic_attributes(resource, server)

    async def adopt(self, resource: Resource) -> None:
        server = await resource.host.cloud.fetch(SERVERS, _id(resource))
        resource.driver_data["image"] = server["image"]["id"] if server and server["image"] else ""
        await Interfaces(resource).adopt()
        resource.private["user_data"] = boot.user_data_digest(resource.properties)

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        await self.adopt(resource)
        access.keep_agent(resource, heat_record)

    @retry_after_lost_reply
    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if user_data.has_agent(resource.properties):
            await agents.update_agent(resource, changed, _OTHER_COLLECTORS)
        if not changed:
            return
        cloud, id, properties = resource.host.cloud, _id(resource), resource.properties
        server = await actions.confirmed_server(cloud, id)
        if RUN_STATE in changed:
            server = await actions.start(cloud, server)
        for name, (rest, body) in _labels(resource).items():
            if name in changed:
                path = SERVERS.path_to(id, *rest)
                await cloud.put("compute", path, body, microversion=SERVERS.microversion)
        if "networks" in changed:
            await Interfaces(resource).converge()
        elif "security_groups" in changed:
            await Interfaces(resource).set_security_groups()
        if "flavor" in changed:
            server = await actions.resize(resource, server)
        rebuilt = await actions.rebuild(resource, server, changed)
        if "admin_pass" in changed and properties.get("admin_pass") and not rebuilt:
            await actions.act(cloud, id, "changePassword", {"adminPass": properties["admin_pass"]})

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        return await disks.casualties(resource)

    async def spare(self, resource: Resource, casualty: Casualty) -> None:
        await disks.spare(resource, casualty.id)

    @retry_after_lost_reply
    async def delete(self, resource: Resource) -> None:
        cloud, id = resource.host.cloud, resource.id
        if id is None:
            await backups.delete_unused(resource)
        else:
            await actions.delete(cloud, id)
        await Interfaces(resource).delete()
        await agents.remove_agent(resource)

    async def is_intact(self, resource: Resource) -> bool:
        server = await resource.host.cloud.fetch(SERVERS, _id(resource))
        return server is not None and server["status"] != "ERROR" and not is_going(server)

    async def observe(self, resource: Resource) -> Observation | None:
        Interfaces(resource).expect_drift()
        fields = {"security_groups"} if resource.properties.get("security_groups") else set()
        server = await resource.host.cloud.fetch(SERVERS, _id(resource), fields)
        if server is None or server["status"] in GONE:
            return None
        status = server["status"]
        if status in ("ERROR", "BUILD", "UNKNOWN"):  # too little of it is there to compare
            return Observation(status != "ERROR", {}, status)
        drift = await _drift(resource, server)
        if status in actions.STARTED_BY and not resource.host.is_suspended:
            drift[RUN_STATE] = status
        return Observation(True, drift, status, expected={RUN_STATE: "ACTIVE"})

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        server = await fetch_at(resource.host.cloud, SERVERS, _id(resource), _SHOWN_MICROVERSION)
        return await all_attributes(resource, server, names) if server else {}

    def shown_metadata(self, resource: Resource) -> Properties:
        return agents.current_metadata(resource)

    async def publish_metadata(self, resource: Resource) -> None:
        await agents.push(resource)

    async def console_log(self, resource: Resource, lines: int) -> str:
        path = SERVERS.path_to(str(resource.id), "action")
        body = {"os-getConsoleOutput": {"length": lines}}
        reply = await resource.host.cloud.post("compute", path, body, idempotent=True)
        return reply.get("output") or ""

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        cloud = resource.host.cloud
        server = (
            await cloud.watch(SERVERS, resource.id, is_idle, "to finish its task")
            if resource.id
            else None
        )
        if server is None or not await disks.release(resource, server, claims):
            return False
        await Interfaces(resource).release(claims)
        return True

    async def detach(self, resource: Resource) -> None:
        await Interfaces(resource).let_go_of_floating_ips()

    @retry_after_lost_reply
    async def reclaim(self, resource: Resource) -> None:
        if not interfaces.allocation(resource.properties):
            await Interfaces(resource).converge()
        await disks.reattach(resource, _id(resource))

    @retry_after_lost_reply
    async def suspend(self, resource: Resource) -> None:
        await actions.switch(resource.host.cloud, _id(resource), "suspend", "SUSPENDED")

    @retry_after_lost_reply
    async def resume(self, resource: Resource) -> None:
        await actions.switch(resource.host.cloud, _id(resource), "resume", "ACTIVE")

    @retry_after_lost_reply
    async def snapshot(self, resource: Resource, label: str) -> dict[str, Any] | None:
        saved = await backups.save(resource, label)
        if resource.properties.get("image"):
            saved[_IMAGE] = await actions.save_image(resource, _id(resource), label)
        return saved or None  # all its disks are volumes that the stack saves by themselves

    def restored(self, properties: Properties, snapshot: Mapping[str, Any]) -> Properties:
        properties = disks.with_sources(properties, "backup_id", backups.in_snapshot(snapshot))
        return properties | {"image": snapshot[_IMAGE]} if _IMAGE in snapshot else properties

    async def restore_effect(self, resource: Resource, snapshot: Mapping[str, Any]) -> Effect:
        cloud = resource.host.cloud
        await backups.check(resource, snapshot)
        if image_id := snapshot.get(_IMAGE):
            image = await cloud.fetch(actions.IMAGES, image_id)
            if image is None or image["status"] != "active":
                raise ResourceError(
                    f"its image {image_id} is {image['status'] if image else 'gone'}"
                )
        server = resource.id and await cloud.fetch(SERVERS, resource.id)
        if not server or server["status"] in GONE or backups.in_snapshot(snapshot):
            return Effect.REPLACE
        if server["status"] not in _CAN_REBUILD:
            raise ResourceError(f"Nova does not rebuild a server that is {server['status']}")
        return Effect.REBUILD

    async def delete_snapshot(self, resource: Resource, snapshot: Mapping[str, Any]) -> None:
        cloud = resource.host.cloud
        if image_id := snapshot.get(_IMAGE):
            await cloud.delete("image", actions.IMAGES.path_to(image_id))
        for backup_id in backups.ids_in(snapshot):
            await delete_backup(cloud, backup_id)

    @retry_after_lost_reply
    async def back_up(self, resource: Resource) -> None:
        server = resource.id and await resource.host.cloud.fetch(SERVERS, resource.id)
        if not server or is_going(server):
            return
        if server["status"] == "ERROR":
            raise unsaved("server", server["status"])
        image_id = await actions.save_image(resource, server["id"], "deleted")
        resource.host.note(resource, f"Its disk is kept as image {image_id}")


def _id(resource: Resource) -> str:
    assert resource.id is not None
    return resource.id


def _labels(resource: Resource) -> dict[str, tuple[tuple[str, ...], Json]]:
    """The path below the server and the body, for each property that one PUT sets."""
    properties = resource.properties
    return {
        "name": ((), {"server": {"name": boot.server_name(resource)}}),
        "metadata": (("metadata",), {"metadata": text_values(properties.get("metadata"))}),
        "tags": (("tags",), {"tags": properties.get("tags") or []}),
    }


async def _drift(resource: Resource, server: Json) -> dict[str, Value]:
    cloud, properties = resource.host.cloud, resource.properties
    drift: dict[str, Value] = {}
    if server["name"] != boot.server_name(resource):
        drift["name"] = server["name"]
    if server["metadata"] != text_values(properties.get("metadata")):
        drift["metadata"] = server["metadata"]
    if set(server["tags"]) != set(properties.get("tags") or ()):
        drift["tags"] = server["tags"]
    # A server outlives the flavor and the image that it was made from, and has not changed for it.
    given, live = properties.get("flavor", ""), server["flavor"]["original_name"]
    with suppress(ResourceError):
        if live != given and live != (await look_up(cloud, "nova.flavor", given))["name"]:
            drift["flavor"] = live
    if properties.get("image") and server["image"] and await _was_rebuilt(resource, server):
        drift["image"] = server["image"]["id"]
    if (networks := await Interfaces(resource).drift()) is not None:
        drift["networks"] = networks
    if (groups := await _other_security_groups(resource, server)) is not None:
        drift["security_groups"] = groups
    return drift


async def _was_rebuilt(resource: Resource, server: Json) -> bool:
    """A name that has passed on to a newer image is no drift: a repair would wipe the disk."""
    cloud, image_id = resource.host.cloud, server["image"]["id"]
    if image_id == resource.driver_data.get("image"):
        return False
    try:
        return bool(image_id != await resolve(cloud, "glance.image", resource.properties["image"]))
    except ResourceError:
        return False


async def _other_security_groups(resource: Resource, server: Json) -> list[str] | None:
    live = sorted({group["name"] for group in server.get("security_groups", ())})
    with suppress(ResourceError):
        ids = await Interfaces(resource).security_groups()
        cloud = resource.host.cloud
        names = {(await look_up(cloud, "neutron.security_group", id))["name"] for id in ids}
        if not names or names == set(live) or not server["addresses"]:
            return None
    ports = await Interfaces(resource).attached()
    return live if any(port.get("port_security_enabled", True) for port in ports) else None
