"""Carries out one step on one resource, through its driver."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Container, Set

from hotplate.cloud.transport import CloudError
from hotplate.drivers.base import Driver, HeatRecord, Resource, ResourceError
from hotplate.engine.context import OperationContext
from hotplate.engine.operations.room import Room
from hotplate.engine.operations.turns import Turns
from hotplate.engine.runtime.intents import create_once, declare
from hotplate.plan.diff import Step, before
from hotplate.plan.ignoring import ignored_in
from hotplate.plan.stack_state import driver_of
from hotplate.plan.state_values import contents_for
from hotplate.state.records import ADOPT, CHECK, CREATE, UPDATE
from hotplate.state.resources import ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.scope import Node
from hotplate.tree.trace import Mark

_HEATS_NAME = r".+-.+-[a-z2-7]{12}"


async def _finds_external(node: Node, driver: Driver, resource: Resource) -> bool:
    """Whether an external object exists. Some are found only through their properties."""
    try:
        await driver.adopt(resource)
        return await driver.observe(resource) is not None
    except KeyError:
        # Drivers count on the required properties, which an external resource may leave out.
        schemas = node.target.kind.properties if node.target.kind else {}
        required = {name for name, schema in schemas.items() if schema.required}
        if not (missing := sorted(required - resource.properties.keys())):
            raise
        message = f"an external {node.target.name} cannot be found by its id alone"
        raise ResourceError(message, f"Give its properties too: {', '.join(missing)}.") from None


async def _generated_name(driver: Driver, resource: Resource) -> str | None:
    """The name that an adopted object has in place of one from its template."""
    if re.fullmatch(_HEATS_NAME, id := str(resource.id)) and resource.address.name in id:
        return id
    if not driver.outside_effect or resource.properties.get("name"):
        return None
    shown = (await driver.read(resource, {"show"})).get("show")
    return str(shown.get("name") or "") if isinstance(shown, dict) else None


class Applier:
    """Creates, updates and adopts single resources for one operation."""

    def __init__(self, context: OperationContext, taken: Container[ResourceState]) -> None:
        self._context = context
        self._room = Room(context, taken)
        self._turns = Turns(context, taken)

    async def create(self, node: Node, want: Resolved, row: ResourceState) -> None:
        """Make the resource of a blank row, or finish the one that a row's intent began."""
        context, driver, resumed = self._context, driver_of(row), row.intent == CREATE
        if not resumed:
            row.contents, row.driver_data = contents_for(node), {}
            row.adopted, row.made_by = False, context.stack.operation
        with context.reporter.acting(row, CREATE, node):
            resource = context.host.resource(row)
            async with self._turns.turn(row, want.properties):
                if row.physical_id is None:
                    await self._begin(row, resource, want, resumed=resumed)
                await self._drive(resource, driver.complete(resource))

    async def _begin(
        self, row: ResourceState, resource: Resource, want: Resolved, *, resumed: bool
    ) -> None:
        context = self._context
        async with self._room.made_for(row, want.properties):
            if not resumed:
                await driver_of(row).prepare(resource)
                context.host.save_driver_result(resource)
            await declare(context.host, row, CREATE)
            await create_once(context.host, row, resource, doubtful=resumed)

    async def refer(self, node: Node, want: Resolved, row: ResourceState) -> None:
        """Point a row at an object that is somebody else's."""
        context, driver = self._context, driver_of(row)
        if row.blank:
            row.contents, row.made_by = contents_for(node), context.stack.operation
        row.external = True
        row.contents.secret_id |= Mark.SECRET in want.other_trace
        with context.reporter.acting(row, CHECK, node):
            resource = context.host.resource(row)
            resource.id = str(want.external_id)
            row.contents.unfinished = False  # it is no longer ours to finish
            if not await _finds_external(node, driver, resource):
                message = f"the external {node.target.name} {resource.id} does not exist"
                raise ResourceError(message, "Give `external_id` the id of an existing object.")
            context.host.save_driver_result(resource)

    async def adopt(
        self,
        node: Node,
        want: Resolved,
        row: ResourceState,
        id: str | None,
        heat_record: HeatRecord | None = None,
    ) -> None:
        """Make a blank row own an existing object, with Heat's record if Heat has made it."""
        context, driver = self._context, driver_of(row)
        row.contents, row.driver_data = contents_for(node), {} if id else {"idless": True}
        row.adopted, row.made_by = True, context.stack.operation
        with context.reporter.acting(row, ADOPT, node):
            resource = context.host.resource(row)
            resource.id = id or row.idempotency_key
            await driver.inherit(resource, heat_record or HeatRecord())
            if heat_record is None and await driver.observe(resource) is None:
                raise ResourceError(f"there is no {node.target.name} with the id {id}")
            row.name = await _generated_name(driver, resource) or row.name
            context.host.save_driver_result(resource)

    async def update(self, node: Node, want: Resolved, row: ResourceState, step: Step) -> None:
        context, have, wanted = self._context, row.contents, contents_for(node)
        unfinished = row.has_unfinished_create
        context.host.secrets.note_values(wanted.secret_parts())
        with context.reporter.acting(row, UPDATE, node):
            async with self._room.made_for(row, want.properties):
                await self._change(row, want, {*step.changed}, unfinished=unfinished)
                have.properties, have.metadata = want.properties, want.metadata
                have.attempted, have.unfinished = {}, False
                have.secret, have.masked = wanted.secret, wanted.masked
                have.public_metadata = wanted.public_metadata
        self._turns.notify()

    async def _change(
        self, row: ResourceState, want: Resolved, changed: Set[str], *, unfinished: bool
    ) -> None:
        context, driver, have = self._context, driver_of(row), row.contents
        previous, resumed = before(row, want.properties), row.intent == UPDATE
        have.attempted = {name: want.properties.get(name) for name in changed}
        have.secret = sorted({*have.secret, *want.secret_names})
        if row.external:
            row.external, row.adopted, row.made_by = False, True, context.stack.operation
        await declare(context.host, row, UPDATE)
        resource = context.host.resource(row)
        resource.properties, resource.metadata = want.properties, want.metadata
        resource.attributes = {}
        resource.restoring = str(row.address) in context.options.restore
        stable = driver.stable_attributes(changed)
        kept = {name: value for name, value in have.attributes.items() if name in stable}
        have.attributes, have.observed = kept, {}
        context.host.cache.forget(row)

        async def send() -> None:
            if row.released:
                await self._drive(resource, driver.reclaim(resource))
                row.released, resource.attributes = False, {}
                context.host.cache.forget(row)
            if unfinished:
                await self._drive(resource, driver.complete(resource))
            if not resource.restoring:  # a restore overwrites more than it changes
                resource.ignored = ignored_in(row, context.stack.settings.ignore_changes) - changed
            await self._drive(resource, driver.update(resource, previous, changed))

        try:
            await self._room.past_attachments(row, send)
        except CloudError:
            if not resumed:
                raise
            # The earlier run's call may have landed between this one's look and its call.
            await self._room.past_attachments(row, send)

    async def _drive(self, resource: Resource, call: Awaitable[None]) -> None:
        context = self._context
        try:
            await call
        finally:
            context.host.save_driver_result(resource)
        row = context.host.row_behind(resource)
        if resource.attributes and driver_of(row).outside_effect:
            context.host.cache.values[row] = dict(resource.attributes)
