"""Which cloud objects already belong to a stack, in this state or in Heat."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import CloudError, Json, NoSuchService, NotFound, path_of
from hotplate.errors import HotplateError
from hotplate.importing.generating.kinds import ATTACHMENT, ROUTES
from hotplate.store.store import Store

_HEAT = "orchestration"
# These have the id of another object, which they do not own.
_BORROWERS = {ATTACHMENT: ATTACHMENT, "AWS::EC2::VolumeAttachment": ATTACHMENT, ROUTES: ROUTES}


class Owner(NamedTuple):
    """The resource that an object is."""

    stack: str  # the root's name
    resource: str
    in_heat: bool

    @property
    def reason(self) -> str:
        return f"owned by the stack {self.stack}" + (" in Heat" if self.in_heat else "")


class Holding(NamedTuple):
    type: str
    id: str
    owner: Owner


class Owners:
    """The owner of each object that has one."""

    def __init__(self, holdings: Iterable[Holding]) -> None:
        self._owners = {(_BORROWERS.get(each.type), each.id): each.owner for each in holdings}

    def of(self, type_name: str, id: str) -> Owner | None:
        return self._owners.get((_BORROWERS.get(type_name), id))


def held_in_state(store: Store, project_id: str) -> Iterator[Holding]:
    for stack in store.stacks():
        for row in store.rows(stack.id) if stack.project_id == project_id else ():
            if row.physical_id and not row.external:
                owner = Owner(stack.name, row.address.name if row.address else "", in_heat=False)
                yield Holding(row.canonical_type, row.physical_id, owner)


async def held_in_heat(cloud: Cloud) -> list[Holding]:
    """Each nested stack is asked by itself, because Heat cuts a deep listing short."""
    try:
        params = {"show_nested": True, "show_hidden": True}
        listed = await cloud.list(_HEAT, "/stacks", "stacks", params=params)
        stacks = {each["id"]: each for each in listed}
        found = await asyncio.gather(*(_held_by(cloud, each, stacks) for each in listed))
    except NoSuchService:
        return []
    except CloudError as error:
        raise HotplateError(
            f"cannot tell which objects belong to Heat's stacks: {error.message}",
            "Log in as a user who may list the project's stacks.",
        ) from None
    return [holding for each in found for holding in each]


async def _held_by(cloud: Cloud, stack: Json, stacks: dict[str, Json]) -> list[Holding]:
    root = stack
    while root.get("parent") in stacks:
        root = stacks[root["parent"]]
    try:
        path = path_of("stacks", stack["stack_name"], stack["id"], "resources")
        resources = await cloud.list(_HEAT, path, "resources")
    except NotFound:  # it has just been deleted
        return []
    return [
        Holding(
            each["resource_type"],
            each["physical_resource_id"],
            Owner(root["stack_name"], each["resource_name"], in_heat=True),
        )
        for each in resources
        if each["physical_resource_id"]
    ]
