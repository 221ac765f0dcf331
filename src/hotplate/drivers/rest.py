"""The driver for any type that is one object in a REST collection. A subclass is mostly a table."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from hotplate.cloud.deadlines import Stalled
from hotplate.cloud.transport import Collection, Json, NotFound
from hotplate.drivers.base import Driver, Observation, Resource, ResourceError
from hotplate.drivers.blockers import naming_blockers
from hotplate.drivers.lookup import resolve
from hotplate.drivers.requirements import unused_features
from hotplate.language.values import Properties, Value, has_unknown

_LONGEST_DESCRIPTION = 255
_SETTLES_IN_OLD_FAILURE = 12  # times the cloud's `settle_seconds`


@dataclass(frozen=True)
class Field:
    """How a property appears in the cloud's object."""

    name: str | None = None  # where it is not the property's
    lookup: str | None = None  # the kind of object that the value, or each item, names
    empty: Any = None  # what an update sends once the property is removed
    convert: Callable[[Value], Any] | None = None
    compared: bool = True  # False where the cloud does not give it back as it was sent


APART = Field(compared=False)  # a property that is no field: the subclass deals with it


def marker(resource: Resource) -> str:
    """The text by which a description shows that its object was made for this resource."""
    return f"hotplate:{resource.idempotency_key}"


def agrees(wanted: Any, live: Any) -> bool:
    """Whether the cloud has what was asked for. It may add keys, reorder, and retype scalars."""
    if isinstance(wanted, dict):
        return isinstance(live, dict | None) and all(
            value is None or agrees(value, (live or {}).get(key)) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        live = live or []
        return (
            isinstance(live, list)
            and all(any(agrees(item, other) for other in live) for item in wanted)
            and all(any(agrees(item, other) for item in wanted) for other in live)
        )
    return bool(wanted == live) or _as_text(wanted) == _as_text(live)


def without_nulls(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def claims_of(*claims: tuple[Value, ...]) -> set[tuple[Value, ...]]:
    """Those of the claims whose parts are all given and known."""
    return {claim for claim in claims if None not in claim and not has_unknown(list(claim))}


def _as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


class RestDriver(Driver):
    """Drives one object in a REST collection, as the class variables below describe it.

    Properties go to the fields of the same name unless `fields` says otherwise. The token is the
    resource's idempotency key, and `driver_data["token_in"]` records where the object carries it.

    `find` knows an object by the first of these that applies:
    - its generated name, which comes from the token;
    - the token as its description, where the template gives none;
    - the token after the template's description, until `complete` takes it off;
    - its `natural_key`, leaving out the objects that matched before the create.
    """

    collection: ClassVar[Collection]
    # The properties that fill the `{parts}` of the collection's path, and the kind that each names.
    parents: ClassVar[Mapping[str, str]] = {}
    fields: ClassVar[Mapping[str, Field]] = {}
    attribute_fields: ClassVar[Mapping[str, str]] = {}  # where the field has another name
    fixed_attributes: ClassVar[Set[str]] = frozenset()  # no update in place changes these
    # Attributes that other resources fill in, so they are read when they are needed and no sooner.
    filled_in_later: ClassVar[Set[str]] = frozenset()
    quota: ClassVar[str | None] = None  # the key of `usage`

    generates_name: ClassVar[bool] = True  # an object with no `name` gets the generated one
    allows_empty_name: ClassVar[bool] = False  # else an empty `name` counts as none
    description_field: ClassVar[str | None] = "description"
    filters_by_description: ClassVar[bool] = True
    natural_key: ClassVar[tuple[str, ...]] = ()  # fields; only their digest is stored
    key_filters: ClassVar[tuple[str, ...]] = ()  # fields that hold ids, to narrow that search

    update_method: ClassVar[str] = "PUT"
    status_field: ClassVar[str] = "status"
    ready: ClassVar[Set[str]] = frozenset()  # empty where objects are ready at once
    failed: ClassVar[Set[str]] = frozenset({"ERROR"})
    recovers: ClassVar[bool] = False  # the service goes on trying after a `failed` status
    deletes_slowly: ClassVar[bool] = False

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        return {self.quota: 1} if self.quota else {}

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        return self.fixed_attributes

    # From properties to fields.

    def collection_of(self, resource: Resource) -> Collection:
        return self.collection.under(resource.driver_data)

    def field_name(self, property: str) -> str:
        return self.fields.get(property, Field()).name or property

    async def body(self, resource: Resource, names: Iterable[str]) -> Json:
        """The fields for these properties. One that is absent gives its field's empty value."""
        body: Json = {}
        for name in names:
            field = self.fields.get(name, Field())
            if field is APART or name in self.parents:
                continue
            value = resource.properties.get(name)
            unset = value is None or (value == "" and not self.allows_empty_name)
            if name == "name" and unset and self.generates_name:
                value = resource.name
            elif value is None or (field.lookup and value == ""):
                value = field.empty
            else:
                value = await self._translate(resource, field, value)
            body[field.name or name] = value
        return body

    async def _translate(self, resource: Resource, field: Field, value: Value) -> Any:
        cloud = resource.host.cloud
        if field.lookup and isinstance(value, list):
            value = [await resolve(cloud, field.lookup, item) for item in value]
        elif field.lookup:
            value = await resolve(cloud, field.lookup, value)
        return field.convert(value) if field.convert else value

    async def create_body(self, resource: Resource) -> Json:
        unused = unused_features(resource.type.name, resource.properties)
        names = [name for name in resource.properties if name not in unused]
        body = await self.body(resource, [*names, *(["name"] if self.generates_name else [])])
        return {key: value for key, value in body.items() if value is not None}

    async def update_body(
        self, resource: Resource, previous: Properties, changed: Set[str]
    ) -> Json:
        return await self.body(resource, sorted(changed))

    # Create.

    async def prepare(self, resource: Resource) -> None:
        await self._find_parents(resource)
        body = await self.create_body(resource)
        if self.generates_name and body.get("name") == resource.name:
            resource.driver_data["token_in"] = "name"
        elif self.description_field:
            described = body.get(self.description_field)
            resource.driver_data["token_in"] = "suffix" if described else "description"
        else:
            resource.driver_data["token_in"] = "key"
            resource.driver_data["key_fields"] = [name for name in self.natural_key if name in body]
            resource.driver_data["key"] = self._digest(resource, body)
            resource.driver_data["filters"] = {name: body[name] for name in self.key_filters}
            resource.driver_data["others"] = await self._matching(resource)

    async def adopt(self, resource: Resource) -> None:
        await self._find_parents(resource)

    async def _find_parents(self, resource: Resource) -> None:
        for name, kind in self.parents.items():
            given = resource.properties[name]
            resource.driver_data[name] = await resolve(resource.host.cloud, kind, given)

    async def find(self, resource: Resource) -> str | None:
        if "token_in" not in resource.driver_data:
            return None
        others = resource.driver_data.get("others", ())
        return next((id for id in await self._matching(resource) if id not in others), None)

    async def marked(self, resource: Resource) -> Sequence[str]:
        is_marked = resource.driver_data.get("token_in") not in (None, "key")
        return await self._matching(resource) if is_marked else ()

    async def delete_twin(self, resource: Resource, id: str) -> None:
        await RestDriver.delete(self, replace(resource, id=id))

    async def _matching(self, resource: Resource) -> list[str]:
        place = resource.driver_data["token_in"]
        filters = (
            {"name": resource.name} if place == "name" else resource.driver_data.get("filters")
        )
        if place == "description" and self.filters_by_description:
            filters = {self.description_field or "": marker(resource)}
        try:
            listed = await resource.host.cloud.search(self.collection_of(resource), filters)
        except NotFound:  # its parent is gone
            return []
        return [self.id_of(item) for item in listed if self._matches(resource, item)]

    def _matches(self, resource: Resource, item: Json) -> bool:
        if resource.driver_data["token_in"] == "name":
            return item.get("name") == resource.name
        if resource.driver_data["token_in"] == "key":
            return bool(self._digest(resource, item) == resource.driver_data["key"])
        return marker(resource) in (item.get(self.description_field or "") or "")

    def _digest(self, resource: Resource, fields: Json) -> str:
        text = json.dumps([resource.idempotency_key, self.key_of(resource, fields)])
        return hashlib.sha256(text.encode()).hexdigest()

    def key_of(self, resource: Resource, fields: Json) -> object:
        """The natural key, which is equal for the fields as sent and as the cloud keeps them."""
        return [_as_text(fields.get(name)) for name in resource.driver_data["key_fields"]]

    def id_of(self, item: Json) -> str:
        return str(item["id"])

    async def create(self, resource: Resource) -> None:
        body = await self.create_body(resource)
        if self.description_field and resource.driver_data["token_in"] != "name":
            room = _LONGEST_DESCRIPTION - len(marker(resource)) - 1
            given = str(body.get(self.description_field) or "")[:room]
            body[self.description_field] = f"{given} {marker(resource)}".lstrip()
        cloud, collection = resource.host.cloud, self.collection_of(resource)
        reply = await self.send(resource, "POST", collection.path, collection.wrap(body))
        item = collection.unwrap(reply)
        if self.is_ready(item):
            self.note_attributes(resource, item)
        cloud.known_ids.add((collection.path, self.id_of(item)))
        resource.id = self.id_of(item)

    async def complete(self, resource: Resource) -> None:
        if not resource.attributes:
            await self.wait_until_ready(resource)
        if resource.driver_data.get("token_in") == "suffix" and self.description_field:
            await resource.host.save(resource)  # from here on, only the id finds it
            given = (await self.create_body(resource)).get(self.description_field, "")
            await self.write(resource, {self.description_field: given})

    async def send(self, resource: Resource, method: str, path: str, body: Json | None) -> Any:
        """Make a change, and return the reply's body. Every change goes through here."""
        reply = await resource.host.cloud.request(
            self.collection.service,
            method,
            path,
            body,
            microversion=self.collection.microversion,
            idempotent=method != "POST",
        )
        return reply.body

    # Wait.

    def is_ready(self, item: Json) -> bool:
        return not self.ready or item.get(self.status_field) in self.ready

    def has_failed(self, item: Json) -> bool:
        return item.get(self.status_field) in self.failed

    def failure(self, item: Json) -> str:
        hope = ", from which it may recover by itself" if self.recovers else ""
        return f"It went to status {item.get(self.status_field)}{hope}"

    async def reason(self, resource: Resource) -> str:
        """What the service says elsewhere about a failure, as a sentence to append, or nothing."""
        return ""

    async def wait_until_ready(self, resource: Resource) -> Json:
        """Wait until the object is ready, and note its attributes."""
        item = await self.fetch(resource) if not self.ready else await self._watch(resource)
        if item is None:
            raise self.vanished(resource)
        if self.has_failed(item):
            raise ResourceError(self.failure(item) + await self.reason(resource))
        self.note_attributes(resource, item)
        return item

    async def _watch(self, resource: Resource) -> Json | None:
        return await resource.host.cloud.watch(
            self.collection_of(resource),
            self.object_id(resource),
            lambda item: self.is_ready(item) or self.has_failed(item),
        )

    def vanished(self, resource: Resource) -> ResourceError:
        return ResourceError(
            f"{resource.type.name} {resource.id} no longer exists",
            "Run `hotplate up` with `--repair` to make it again.",
        )

    # Update and delete.

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        if body := await self.update_body(resource, previous, changed):
            await self.write(resource, body)

    async def write(self, resource: Resource, body: Json) -> None:
        """Set these fields, and wait until the object is ready again."""
        collection = self.collection_of(resource)
        path = collection.path_to(self.object_id(resource))
        await self.send(resource, self.update_method, path, collection.wrap(body))
        await self.wait_until_ready(resource)

    async def delete(self, resource: Resource) -> None:
        if resource.id is None:
            return
        cloud, collection = resource.host.cloud, self.collection_of(resource)
        id = self.object_id(resource)
        cloud.known_ids.discard((collection.path, id))
        try:
            async with naming_blockers(cloud, collection, id):
                await self.send(resource, "DELETE", collection.path_to(id), None)
        except NotFound:
            return
        if self.deletes_slowly:
            await self._until_gone(resource)

    async def _until_gone(self, resource: Resource) -> None:
        cloud = resource.host.cloud
        watch = partial(cloud.watch_gone, self.collection_of(resource), self.object_id(resource))
        left = await watch(lambda item: True)
        if left is not None and self.has_failed(left):
            # That may be an earlier failure, which still shows while the delete is under way.
            patience = cloud.transport.settle_seconds * _SETTLES_IN_OLD_FAILURE
            with suppress(Stalled):
                left = await watch(lambda item: not self.has_failed(item), patience=patience)
        if left is not None and not (self.has_failed(left) or self._is_deleted(left)):
            left = await watch(lambda item: self.has_failed(item) or self._is_deleted(item))
        if left is not None and not self._is_deleted(left):
            raise ResourceError(self.failure(left) + await self.reason(resource))

    def _is_deleted(self, item: Json) -> bool:
        return item.get(self.status_field) == "DELETED"

    # Read.

    def object_id(self, resource: Resource) -> str:
        assert resource.id is not None
        return resource.id

    async def fetch(self, resource: Resource) -> Json | None:
        cloud, collection = resource.host.cloud, self.collection_of(resource)
        return await cloud.fetch(collection, self.object_id(resource), self.drift_fields(resource))

    def drift_fields(self, resource: Resource) -> set[str]:
        """The fields that `drift` compares with these properties."""
        compared = (name for name in resource.properties if self.compares(resource, name))
        return {self.field_name(name) for name in compared if name not in self.parents}

    def attributes_of(self, resource: Resource, item: Json) -> dict[str, Value]:
        names = resource.type.attributes
        attributes = {name: item.get(self.attribute_fields.get(name, name)) for name in names}
        return attributes | {"show": item}

    def note_attributes(self, resource: Resource, item: Json) -> None:
        found = self.attributes_of(resource, item)
        resource.attributes = {n: found[n] for n in found if n not in self.filled_in_later}

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        item = await self.fetch(resource)
        return {} if item is None else self.attributes_of(resource, item)

    async def observe(self, resource: Resource) -> Observation | None:
        item = await self.fetch(resource)
        if item is None:
            return None
        status = str(item.get(self.status_field) or "")
        drift = await self.drift(resource, item)
        return Observation(not self.has_failed(item), drift, status, self.recovers)

    def compares(self, resource: Resource, name: str) -> bool:
        return self.fields.get(name, Field()).compared

    async def drift(self, resource: Resource, item: Json) -> dict[str, Value]:
        """The live value of each given property that the object no longer agrees with."""
        drift: dict[str, Value] = {}
        for name in resource.properties:
            field = self.field_name(name)
            if not self.compares(resource, name) or field not in item:
                continue
            try:
                wanted = await self.body(resource, [name])
            except ResourceError:  # what it names is gone, so it cannot be what the object has
                drift[name] = item[field]
                continue
            live = "" if item[field] == marker(resource) else item[field]
            if field in wanted and not agrees(wanted[field], live):
                drift[name] = live
        return drift
