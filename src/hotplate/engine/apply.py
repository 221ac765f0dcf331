"""Carries out one step on one resource, through its driver."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Container, Set

from hotplate.cloud.port import CloudError
from hotplate.drivers.base import Driver, Legacy, Resource, ResourceError
from hotplate.engine.intents import create_once, declare
from hotplate.engine.site import Site
from hotplate.engine.sweep import sweep
from hotplate.language.values import Properties
from hotplate.plan.claims import Claim
from hotplate.plan.decide import Step, before
from hotplate.plan.ledger import driver_of
from hotplate.plan.policies import is_retained
from hotplate.plan.recorded import contents_for
from hotplate.store.records import ADOPT, CHECK, CREATE, DELETE, FAILED, UPDATE
from hotplate.store.rows import Row
from hotplate.tree.node import Node, Resolved
from hotplate.tree.trace import Mark

_HEATS_NAME = r".+-.+-[a-z2-7]{12}"


async def _generated_name(driver: Driver, resource: Resource) -> str | None:
    """The name that an adopted object has in place of one from its template."""
    if re.fullmatch(_HEATS_NAME, id := str(resource.id)) and resource.address.name in id:
        return id
    if not driver.outside_effect or resource.properties.get("name"):
        return None
    shown = (await driver.read(resource, {"show"})).get("show")
    return str(shown.get("name") or "") if isinstance(shown, dict) else None


class Applier:
    def __init__(self, site: Site, taken: Container[Row]) -> None:
        self._site = site
        self._taken = taken  # the rows that this operation has settled on

    async def create(self, node: Node, want: Resolved, row: Row) -> None:
        """Make the resource of a blank row, or finish the one that a row's intent began."""
        site, driver, resumed = self._site, driver_of(row), row.intent == CREATE
        if not resumed:
            row.contents, row.handles = contents_for(node), {}
            row.adopted, row.made_by = False, site.stack.operation
        with site.acting(row, CREATE, node):
            resource = site.resource(row)
            if row.physical_id is None:
                await self._make_room(row, want.properties)
                if not resumed:
                    await driver.prepare(resource)
                    site.absorb(resource)
                await declare(site, row, CREATE)
                await create_once(site, row, resource, doubtful=resumed)
            await self._drive(resource, driver.complete(resource))

    async def refer(self, node: Node, want: Resolved, row: Row) -> None:
        """Point a row at an object that is somebody else's."""
        site, driver = self._site, driver_of(row)
        if row.blank:
            row.contents, row.made_by = contents_for(node), site.stack.operation
        row.external = True
        row.contents.secret_id |= Mark.SECRET in want.other_trace
        with site.acting(row, CHECK, node):
            resource = site.resource(row)
            resource.id = str(want.external_id)
            await driver.adopt(resource)  # some drivers find the object by its handles
            if await driver.observe(resource) is None:
                message = f"the external {node.target.name} {resource.id} does not exist"
                raise ResourceError(message, "Give `external_id` the id of an existing object.")
            site.absorb(resource)

    async def adopt(
        self, node: Node, want: Resolved, row: Row, id: str | None, legacy: Legacy | None = None
    ) -> None:
        """Make a blank row own an existing object. With no `legacy`, it is not one of Heat's."""
        site, driver = self._site, driver_of(row)
        row.contents, row.handles = contents_for(node), {} if id else {"idless": True}
        row.adopted, row.made_by = True, site.stack.operation
        with site.acting(row, ADOPT, node):
            resource = site.resource(row)
            resource.id = id or row.token
            await driver.inherit(resource, legacy or Legacy())
            if legacy is None and await driver.observe(resource) is None:
                raise ResourceError(f"there is no {node.target.name} with the id {id}")
            row.name = await _generated_name(driver, resource) or row.name
            site.absorb(resource)

    async def update(self, node: Node, want: Resolved, row: Row, step: Step) -> None:
        site, driver, have = self._site, driver_of(row), row.contents
        unfinished = (row.action, row.status) == (CREATE, FAILED) or have.unfinished
        previous, changed = before(row, want.properties), {*step.changed}
        resumed, wanted = row.intent == UPDATE, contents_for(node)
        site.secrets.note_values(wanted.secret_parts())
        with site.acting(row, UPDATE, node):
            await self._make_room(row, want.properties)
            have.attempted = {name: want.properties.get(name) for name in changed}
            have.secret = sorted({*have.secret, *want.secret_names})
            if row.external:
                row.external, row.adopted, row.made_by = False, True, site.stack.operation
            have.unfinished = unfinished
            await declare(site, row, UPDATE)
            if row.released:
                resource = site.resource(row)
                await self._drive(resource, driver.reclaim(resource))
                row.released = False
            resource = site.resource(row)
            resource.properties, resource.metadata = want.properties, want.metadata
            resource.attributes = {}
            resource.restoring = str(row.address) in site.directives.restore
            stable = driver.stable_attributes(changed)
            kept = {name: value for name, value in have.attributes.items() if name in stable}
            have.attributes, have.observed = kept, {}
            site.readings.forget(row)
            if unfinished:
                await self._drive(resource, driver.complete(resource))
            try:
                await self._drive(resource, driver.update(resource, previous, changed))
            except CloudError:
                if not resumed:
                    raise
                # The earlier run's call may have landed between this one's look and its call.
                await self._drive(resource, driver.update(resource, previous, changed))
            have.properties, have.metadata = want.properties, want.metadata
            have.attempted, have.unfinished = {}, False
            have.secret, have.masked = wanted.secret, wanted.masked
            have.public_metadata = wanted.public_metadata

    async def _drive(self, resource: Resource, call: Awaitable[None]) -> None:
        site = self._site
        try:
            await call
        finally:
            site.absorb(resource)
        row = site.row_behind(resource)
        if resource.attributes and driver_of(row).outside_effect:
            site.readings.values[row] = dict(resource.attributes)

    async def _make_room(self, row: Row, properties: Properties) -> None:
        """Free what the resource needs from the rows that are on their way out."""
        site = self._site
        if not (claims := driver_of(row).claims(properties)):
            return
        for holder, held in site.claims.holders(claims).items():
            if holder is row or holder in self._taken or holder not in site.ledger:
                continue
            if site.ledger.is_superseded(holder) or holder.serial in site.directives.leaving:
                site.guard.check(holder, "displaced")
                if is_retained(site.ledger, holder) and driver_of(holder).holds_data:
                    message = f"it needs the name of {holder.address}, which is to be retained"
                    raise ResourceError(message, "Give it another name.")
                if not await self._release(holder, held):
                    for rows in (*site.claims.in_the_way(holder), [holder]):
                        await sweep(site, rows)

    async def _release(self, holder: Row, claims: Set[Claim]) -> bool:
        site = self._site
        if holder.physical_id is None or holder.intent == DELETE or holder in site.doomed:
            return False
        holder.released = True
        site.journal.write(holder)
        await site.journal.durable()
        resource = site.resource(holder)
        try:
            return await driver_of(holder).release(resource, claims)
        finally:
            if holder in site.ledger:
                site.absorb(resource)
