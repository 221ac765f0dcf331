"""The edits by which Heat comes to delete a stack and none of its resources, and their undoing.

Heat has no way to set a deletion policy other than a real update, in which it does three things
that nobody asked for. Each has an edit against it:

- It runs a deployment again when anything in its definition changes. So UPDATE is taken out of
  the deployment's actions.
- It sets a scaling group back to its desired capacity. So that property is taken out.
- It replaces a resource whose properties now come out differently. So the environment forbids that.

A signal to a scaling policy would make Heat write the templates below the group anew, without the
edits. So each policy is made to adjust by nothing.

Each nested stack is updated by its own id. That needs no edit to a file, which several stacks may
share, and it is the only way into a group. An update rewrites the templates of all stacks below,
so they are edited from the top down.
"""

from __future__ import annotations

import asyncio
from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.cloud.client import Cloud
from hotplate.cloud.transport import Json
from hotplate.errors import HotplateError
from hotplate.importing import heat_api
from hotplate.importing.heat_api import SERVICE, HeatStack
from hotplate.importing.reading import (
    Dialect,
    HeatResource,
    StackTree,
    definitions_in,
    is_deployment,
)
from hotplate.plan.policies import RETAIN_POLICY

# It matches every name, and no user would write it. Heat cannot remove a key that ends in `*`.
_EVERY_RESOURCE = "*?"
_UPDATES_AT_ONCE = 4

DESIRED_CAPACITY: Mapping[str, str] = {
    "OS::Heat::AutoScalingGroup": "desired_capacity",
    "AWS::AutoScaling::AutoScalingGroup": "DesiredCapacity",
}
_IDLE_POLICIES: Mapping[str, Json] = {
    "OS::Heat::ScalingPolicy": {
        "adjustment_type": "change_in_capacity",
        "scaling_adjustment": 0,
        "min_adjustment_step": None,
    },
    "AWS::AutoScaling::ScalingPolicy": {
        "AdjustmentType": "ChangeInCapacity",
        "ScalingAdjustment": 0,
        "MinAdjustmentStep": None,
    },
}


class UpdateFailedError(HotplateError):
    """An update in Heat did not complete."""


def _property_edits(resource: HeatResource) -> Json:
    """The new values of some properties. Null takes a property out."""
    type = resource.mapped_type
    if is_deployment(type):
        return {"actions": ["CREATE"]}
    return (
        {DESIRED_CAPACITY[type]: None} if type in DESIRED_CAPACITY else _IDLE_POLICIES.get(type, {})
    )


def can_be_edited(stack: StackTree, resource: HeatResource) -> bool:
    """Whether the resource has a definition, in which the properties to edit are written out."""
    if (definition := definitions_in(stack.template).get(resource.address.name)) is None:
        return False
    kind, given = resource_type(resource.mapped_type), Dialect.of(stack.template).properties
    if kind is None or not _property_edits(resource):
        return True
    return bool(definition.get(given, {}).keys() <= kind.properties.keys())


def _edited(definition: Json, resource: HeatResource, dialect: Dialect) -> Json:
    edited = dict(definition)
    # On a nested stack the policy would leave that stack alive in Heat, where no list shows it.
    if resource.inside is None:
        edited[dialect.deletion_policy] = RETAIN_POLICY
    if edits := _property_edits(resource):
        kept = {k: v for k, v in edited.get(dialect.properties, {}).items() if k not in edits}
        edited[dialect.properties] = kept | {k: v for k, v in edits.items() if v is not None}
    return edited


def _with_definitions(template: Json, new: Json) -> Json:
    section = Dialect.of(template).resources
    return template | {section: template[section] | new} if new else template


def edited(stack: StackTree) -> Json:
    """The stack's own template, with the edits."""
    dialect, given = Dialect.of(stack.template), definitions_in(stack.template)
    present = ((name, each) for name, each in stack.resources.items() if name in given)
    return _with_definitions(
        stack.template, {name: _edited(given[name], each, dialect) for name, each in present}
    )


def undone(stack: StackTree, original: Json, leaving: Container[Address] = ()) -> Json:
    """The stack's own template without the edits, apart from those at the addresses in `leaving`.

    A definition that somebody else has changed since stays as it is.
    """
    dialect, now, then = Dialect.of(original), *map(definitions_in, (stack.template, original))
    restored = {
        name: then[name]
        for name, resource in stack.resources.items()
        if name in then and resource.address not in leaving
        if now.get(name) == _edited(then[name], resource, dialect)
    }
    return _with_definitions(stack.template, restored)


def unretained(tree: StackTree) -> Iterator[Address]:
    """The resources that Heat would destroy if the stack were deleted now."""
    for stack in tree.stacks():
        key, definitions = (
            Dialect.of(stack.template).deletion_policy,
            definitions_in(stack.template),
        )
        for name, resource in stack.resources.items():
            if resource.inside is None and definitions.get(name, {}).get(key) != RETAIN_POLICY:
                yield resource.address


def forbids_replacement(environment: Json) -> bool:
    """Whether the environment has the import's entry, as it has from the first edit to the last."""
    return _EVERY_RESOURCE in _single_resources(environment)


def without_restriction(environment: Json) -> Json:
    kept = {k: v for k, v in _single_resources(environment).items() if k != _EVERY_RESOURCE}
    registry = (environment.get("resource_registry") or {}) | {"resources": kept}
    return environment | {"resource_registry": registry}


def _single_resources(environment: Json) -> Json:
    return (environment.get("resource_registry") or {}).get("resources") or {}


def _for_every_resource(entry: Json | None) -> Json:
    return {"resource_registry": {"resources": {_EVERY_RESOURCE: entry}}}


def _restriction(depth: int) -> Json:
    """An entry that forbids replacement. Heat hands on to a nested stack what stands inside it."""
    below = {_EVERY_RESOURCE: _restriction(depth - 1)} if depth > 1 else {}
    return {"restricted_actions": "replace", **below}


async def _update(cloud: Cloud, stack: HeatStack, **changes: Any) -> None:
    """Change these inputs of the stack, keep all others, and wait for the update to complete."""
    await cloud.patch(SERVICE, stack.path, changes)
    state = await heat_api.state_at_rest(cloud, stack)
    if state.status != "UPDATE_COMPLETE":
        raise UpdateFailedError(f"Heat's stack {stack.name} is {state.status}: {state.reason}")


async def _with_present_template(cloud: Cloud, stack: StackTree) -> StackTree:
    return stack._replace(template=await cloud.get(SERVICE, f"{stack.stack.path}/template"))


async def retain(cloud: Cloud, tree: StackTree, environment: Json) -> None:
    """Make the edits in each stack that lacks them."""
    if edited(tree) != tree.template or not forbids_replacement(environment):
        depth = 1 + max(len(stack.address) for stack in tree.stacks())
        restricted = _for_every_resource(_restriction(depth))
        await _update(cloud, tree.stack, template=edited(tree), environment=restricted)
    turns = asyncio.Semaphore(_UPDATES_AT_ONCE)

    async def retain_in(stack: StackTree) -> None:
        async with turns:
            stack = await _with_present_template(cloud, stack)
            if (template := edited(stack)) != stack.template:
                await _update(cloud, stack.stack, template=template)

    for level in _levels(tree)[1:]:
        await asyncio.gather(*map(retain_in, level))


class Originals(NamedTuple):
    """What an import needs in order to put Heat's templates back."""

    templates: Mapping[Address, Json]  # of the root and of scaling groups; Heat rewrites the rest
    scaled: Container[Address]  # the groups that their desired capacity would resize


async def restore(cloud: Cloud, tree: StackTree, environment: Json, originals: Originals) -> None:
    """Undo the edits. Replacement stays forbidden until the rest is done."""
    is_ours = forbids_replacement(environment)
    for stack in (each for each in tree.stacks() if each.address in originals.templates):
        stack = await _with_present_template(cloud, stack)
        template = undone(stack, originals.templates[stack.address], originals.scaled)
        if template != stack.template or (is_ours and not stack.address):
            await _update(cloud, stack.stack, template=template)
    if is_ours:
        await _update(cloud, tree.stack, environment=_for_every_resource(None))


def _levels(tree: StackTree) -> list[list[StackTree]]:
    levels: dict[int, list[StackTree]] = {}
    for stack in tree.stacks():
        levels.setdefault(len(stack.address), []).append(stack)
    return [levels[depth] for depth in sorted(levels)]
