"""Decides a node's step as the options steer it. The plan and the walk both ask here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.drivers.base import Driver
from hotplate.plan.diff import Circumstances, Step, choose, short_of_refusal
from hotplate.state.options import PlanOptions
from hotplate.state.resources import ResourceState
from hotplate.tree.node import Node, Resolved


class Decision(NamedTuple):
    step: Step
    want: Resolved  # what the resource is to be
    written: Resolved  # the same, before a snapshot has had its say


def in_focus(address: Address, options: PlanOptions) -> bool:
    if options.focus is None:
        return True
    focus = Address.parse(options.focus)
    return focus.contains(address) or address.contains(focus)


def circumstances(options: PlanOptions, healthy: Mapping[int, bool]) -> Circumstances:
    replace, repair = {*options.replace.values()}, dict(options.repair)
    return Circumstances(replace, repair, healthy, going_back=options.going_back)


def decide(
    node: Node,
    slot: Sequence[ResourceState],
    driver: Driver,
    options: PlanOptions,
    around: Circumstances,
) -> Decision:
    """For a resolved node, which is left resolved to `want`."""
    written = node.resolved
    assert written is not None
    if options.going_back:
        written = short_of_refusal(slot, node.target, driver, written)
    want = node.resolved = _as_restored(node, written, driver, options)
    step = choose(slot, node.target, driver, want, around)
    return Decision(_as_adopted(node, step, options), want, written)


def _as_restored(node: Node, want: Resolved, driver: Driver, options: PlanOptions) -> Resolved:
    if options.restore and want.external_id is None:
        role, saved = options.restore.get(str(node.address), ("", {}))
        if role == node.target.canonical_type:
            return want._replace(properties=driver.restored(want.properties, saved))
    return want


def _as_adopted(node: Node, step: Step, options: PlanOptions) -> Step:
    """The step, unless an existing object that the stack does not have yet is to take the slot."""
    id = options.adopt.get(str(node.address)) if options.adopt else None
    if id is None or (step.row is not None and step.row.physical_id == id):
        return step
    reason = f"the existing object {id} is taken over"
    return Step("create" if step.row is None else "replace", step.row, reason=reason)
