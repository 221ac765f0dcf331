"""Decides a node's step as the directives steer it. The plan and the walk both ask here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.drivers.base import Driver
from hotplate.plan.decide import Circumstances, Step, choose, short_of_refusal
from hotplate.store.directives import Directives
from hotplate.store.rows import Row
from hotplate.tree.node import Node, Resolved


class Decision(NamedTuple):
    step: Step
    want: Resolved  # what the resource is to be
    written: Resolved  # the same, before a snapshot has had its say


def in_focus(address: Address, directives: Directives) -> bool:
    if directives.focus is None:
        return True
    focus = Address.parse(directives.focus)
    return focus.contains(address) or address.contains(focus)


def circumstances(directives: Directives, healthy: Mapping[int, bool]) -> Circumstances:
    replace, repair = {*directives.replace.values()}, dict(directives.repair)
    return Circumstances(replace, repair, healthy, going_back=directives.going_back)


def decide(
    node: Node, slot: Sequence[Row], driver: Driver, directives: Directives, around: Circumstances
) -> Decision:
    """For a resolved node, which is left resolved to `want`."""
    written = node.resolved
    assert written is not None
    if directives.going_back:
        written = short_of_refusal(slot, node.target, driver, written)
    want = node.resolved = _as_restored(node, written, driver, directives)
    step = choose(slot, node.target, driver, want, around)
    return Decision(_as_adopted(node, step, directives), want, written)


def _as_restored(node: Node, want: Resolved, driver: Driver, directives: Directives) -> Resolved:
    if directives.restore and want.external_id is None:
        role, saved = directives.restore.get(str(node.address), ("", {}))
        if role == node.target.role:
            return want._replace(properties=driver.restored(want.properties, saved))
    return want


def _as_adopted(node: Node, step: Step, directives: Directives) -> Step:
    """The step, unless an existing object that the stack does not have yet is to take the slot."""
    id = directives.adopt.get(str(node.address)) if directives.adopt else None
    if id is None or (step.row is not None and step.row.physical_id == id):
        return step
    reason = f"the existing object {id} is taken over"
    return Step("create" if step.row is None else "replace", step.row, reason=reason)
