"""Software configs: text or data that servers and deployments name by its id."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Set
from pathlib import PurePosixPath

from hotplate.catalog.config_inputs import input_default
from hotplate.drivers.base import HeatRecord, Host, Resource, ResourceError
from hotplate.drivers.heat import mime
from hotplate.drivers.heat.values import Derived
from hotplate.language.values import Properties, Value
from hotplate.timestamps import timestamp

_ID_LENGTH = 36


def software_config(resource: Resource) -> Properties | None:
    """A config as Heat's API shows it, or None if the resource is not a config that exists."""
    if resource.id is None or resource.type.reference.id_of != "heat.software_config":
        return None
    properties = resource.properties
    config: Value
    if "configs" in properties:
        group = "component"
        config = {"configs": [{"config": None, **entry} for entry in properties["configs"]]}
    else:
        group = properties.get("group", "Heat::Ungrouped")
        config = resource.private.get("config", properties.get("config"))
    return {
        "id": resource.id,
        "name": resource.name,
        "group": group,
        "creation_time": resource.driver_data.get("creation_time"),
        "config": config,
        "inputs": [_input(declared) for declared in properties.get("inputs", ())],
        "outputs": [{"description": "", **declared} for declared in properties.get("outputs", ())],
        "options": properties.get("options", {}),
    }


def config_with_id(host: Host, id: str | None) -> Properties | None:
    """A template's config or the API's, or None if the text is not the id of one."""
    if id is None or len(id) != _ID_LENGTH:
        return None
    peer = host.peer(id)
    return host.stored_config(id) if peer is None else software_config(peer)


def _input(declared: Properties) -> Properties:
    shown = {"description": "", **declared, "default": input_default(declared)}
    if not declared["replace_on_change"]:
        del shown["replace_on_change"]
    return shown


class Config(Derived, type="OS::Heat::SoftwareConfig"):
    """A config never changes. A new one takes its place, and its new id tells its users."""

    async def create(self, resource: Resource) -> None:
        resource.driver_data["creation_time"] = timestamp(time.time())
        resource.id = resource.idempotency_key

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        resource.driver_data["creation_time"] = heat_record.details.get("creation_time")
        if (text := heat_record.details.get("config", heat_record.data.get("config"))) is not None:
            resource.private["config"] = text
        else:
            await self.prepare(resource)

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        # Text that was put together is kept, so that no upgrade can change what servers were given.
        kept = "config" in resource.private
        attributes = resource.private if kept else self.predict(resource.properties)
        show = software_config(resource) if "show" in names else None
        return {"config": attributes.get("config"), "show": show}


class CloudConfig(Config, type="OS::Heat::CloudConfig"):
    async def prepare(self, resource: Resource) -> None:
        resource.private["config"] = self.predict(resource.properties)["config"]


class MultipartMime(Config, type="OS::Heat::MultipartMime"):
    # They hold the text of other configs, which may be made from secrets though their ids are not.
    secret_attributes = frozenset({"config", "show"})

    async def prepare(self, resource: Resource) -> None:
        resource.private["config"] = mime.multipart(_parts(resource))


def _parts(resource: Resource) -> Iterator[mime.Part]:
    for index, part in enumerate(resource.properties["parts"]):
        text = _text_of(resource, part["config"])
        if not isinstance(text, str):
            raise ResourceError(
                f"parts[{index}].config names a config that is data, not text",
                "Use a SoftwareConfig, a CloudConfig or a MultipartMime.",
            )
        if part["type"] == "multipart":
            yield from mime.parts_of(text)
        else:
            filename = part.get("filename", "")
            # Heat's oddity: with no subtype, the file's name without its extension stands in.
            stem = filename.removesuffix(PurePosixPath(filename).suffix)
            yield mime.Part(text, part.get("subtype") or stem or "plain", filename)


def _text_of(resource: Resource, given: str) -> Value:
    """The contents of the config whose id is given. Anything else stands for itself."""
    if (record := config_with_id(resource.host, given)) is None:
        return given
    return "" if record["config"] is None else record["config"]


class Component(Config, type="OS::Heat::SoftwareComponent"):
    """A config with a script for each action of its deployment."""


class StructuredConfig(Config, type="OS::Heat::StructuredConfig"):
    """A config that is data, and not text."""
