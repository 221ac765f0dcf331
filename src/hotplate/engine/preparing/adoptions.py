"""Which existing objects an update is to take over, and whether it can. It changes nothing."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Mapping, Sequence, Set

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.drivers.base import Observation, Resource, StackIdentity
from hotplate.engine.reading.reader import StateReader
from hotplate.errors import ConflictError, HotplateError, NotFoundError
from hotplate.language.values import Properties, has_unknown
from hotplate.plan.changes import Change, Plan
from hotplate.plan.stack_state import StackState, driver_of, driver_of_type
from hotplate.state.records import COMPLETE, CREATE, UPDATE, Operation
from hotplate.state.resources import ResourceState
from hotplate.store.resources import holders_of


def adopted_before(operations: Sequence[Operation]) -> set[str]:
    """The ids that the stack has taken over, whatever has become of their objects since."""
    finished = (
        e.number for e in operations if e.action in (CREATE, UPDATE) and e.status == COMPLETE
    )
    last = max(finished, default=0)
    return {id for each in operations if each.number <= last for id in each.options.adopt.values()}


def still_to_adopt(
    state: StackState, adopt: Mapping[str, str], earlier: Set[str]
) -> dict[str, str]:
    """The adoptions, without those whose address has that object or a successor of it."""

    def is_done(address: str, id: str) -> bool:
        row = state.at(Address.parse(address))
        return row is not None and row.may_exist and (row.physical_id == id or id in earlier)

    return {address: id for address, id in adopt.items() if not is_done(address, id)}


async def refused_adoptions(
    reader: StateReader, adopt: Mapping[str, str], plan: Plan
) -> dict[str, HotplateError]:
    """By address, why an adoption cannot be made."""
    changes = {each.address: each for each in plan.changes if each.adopts}
    refusals: dict[str, HotplateError] = {}
    first_to_take: dict[tuple[object, ...], Address] = {}

    async def look(address: Address, id: str) -> None:
        try:
            if address not in changes or address not in plan.wanted:
                raise NotFoundError(
                    f"the template defines no cloud object {address}",
                    "Define the resource, as the object is now, and give that template with -t.",
                )
            change, properties = changes[address], plan.wanted[address]
            identity = _identity(change.canonical_type, id, properties)
            if (first := first_to_take.setdefault(identity, address)) != address:
                raise ConflictError(f"{id} cannot be both {first} and {address}")
            _refuse_if_owned(reader, identity, id)
            await _refuse_if_occupied(reader, address)
            if await _observed(reader, change, id, properties) is None:
                message = f"there is no {change.canonical_type} with the id {id}"
                raise NotFoundError(message, "Check the id, and the project that you log in to.")
        except (ConflictError, NotFoundError) as refusal:
            refusals[str(address)] = refusal

    await asyncio.gather(*(look(Address.parse(text), id) for text, id in adopt.items()))
    return {address: refusals[address] for address in adopt if address in refusals}


def objects_adopted(plan: Plan, adopt: Mapping[str, str]) -> dict[tuple[object, ...], Address]:
    """The address that each adopted object gets, by what tells that object from others."""
    adopting = (each for each in plan.changes if each.adopts and each.address in plan.wanted)
    return {
        _identity(
            each.canonical_type, adopt[str(each.address)], plan.wanted[each.address]
        ): each.address
        for each in adopting
    }


def _identity(type_name: str, id: str, properties: Properties) -> tuple[object, ...]:
    """What tells one cloud object from another. An id does not: an attachment has its volume's."""
    kind, driver = resource_type(type_name), driver_of_type(type_name)
    if kind is None or driver is None or kind.reference.id_of:
        return kind and kind.reference.id_of, id
    borrows_id = not driver.holds_data and id in properties.values()
    return type_name, id, repr(sorted(properties.items())) if borrows_id else None


def _refuse_if_owned(reader: StateReader, identity: tuple[object, ...], id: str) -> None:
    for stack_id, row in holders_of(reader.store, id, reader.stack.project_id):
        if (
            not row.external
            and _identity(row.canonical_type, id, row.contents.properties) == identity
        ):
            owner = reader.store.stack(stack_id).name
            raise ConflictError(f"{id} is already {row.address} of stack {owner}")


async def _refuse_if_occupied(reader: StateReader, address: Address) -> None:
    present = reader.state.at(address)
    if present and present.may_exist and not await _is_gone(reader, present):
        raise ConflictError(
            f"{address} already has an object, {present.masked_id or 'unfinished'}",
            "To keep that one, `hotplate move` it first, and give the template that has "
            "its new place with -t. To lose it, take it out of the template and run `up`.",
        )


async def _is_gone(reader: StateReader, row: ResourceState) -> bool:
    if row.physical_id is None or not (driver := driver_of(row)).outside_effect:
        return False
    return await driver.observe(reader.resource(row)) is None


async def _observed(
    reader: StateReader, change: Change, id: str, properties: Properties
) -> Observation | None:
    """The object, or None if it does not exist. Where that cannot be told yet, it is taken to."""
    kind, driver = resource_type(change.canonical_type), driver_of_type(change.canonical_type)
    assert kind is not None and driver is not None
    if has_unknown(properties):
        return Observation()
    stack, key = reader.stack, str(uuid.uuid4())
    owner = StackIdentity(stack.id, stack.name, stack.project_id)
    resource = Resource(reader, kind, change.address, owner, key, key, properties, id=id)
    try:
        await driver.adopt(resource)
        return await driver.observe(resource)
    except HotplateError:  # it may name an object that the same operation is to make
        return Observation()
