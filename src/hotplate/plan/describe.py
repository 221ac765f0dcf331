"""Puts steps and rows into the words of a plan, with secrets masked."""

from __future__ import annotations

from collections.abc import Container, Iterable

from hotplate.address import Address
from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.language.values import Unknown, Value
from hotplate.plan.changes import MASK, Change, Difference
from hotplate.plan.decide import Step, before
from hotplate.plan.ledger import driver_of
from hotplate.store.rows import Row
from hotplate.tree.node import Node


def change_of(
    node: Node, step: Step, parameters: Container[str], resources: Container[Address]
) -> Change:
    """`parameters` and `resources` are those that change in this plan."""
    want, row = node.resolved, step.row
    assert want is not None
    secret = {*want.secret_names}
    if row is None or step.action == "create" or row.physical_id is None:
        differences = [
            Difference(name, None, _shown(value, name in secret))
            for name, value in want.properties.items()
        ]
        return Change(
            node.address,
            node.type_name,
            "create",
            step.certain,
            differences,
            step.reason,
            nests=node.target.nests,
            role=node.target.role,
            after=node.scope.dependencies.get(node.name, ()),
        )
    old = before(row, want.properties)
    secret.update(row.contents.secret)
    differences = []
    for name in step.changed:
        trace = want.trace_at((name,))
        differences.append(
            Difference(
                name,
                _shown(old.get(name), name in secret),
                _shown(want.properties.get(name), name in secret),
                name in step.forcing,
                sorted(each for each in trace if isinstance(each, str) and each in parameters),
                sorted(each for each in trace if isinstance(each, Address) and each in resources),
            )
        )
    replaced = step.action == "replace"
    return Change(
        node.address,
        node.type_name,
        step.action,
        step.certain,
        differences,
        step.reason,
        step.rebuilds,
        loses_data=step.rebuilds or (replaced and _loses_data(row)),
        retained=replaced and is_retained(row),
        nests=node.target.nests,
        role=node.target.role,
    )


def deletion_of(row: Row, *, certain: bool, retained: bool) -> Change:
    return Change(
        row.address,
        row.type,
        "delete",
        certain,
        reason="" if row.current else "another resource has taken its place",
        loses_data=not retained and _loses_data(row),
        retained=retained,
        nests=row.nests,
        role=row.role,
    )


def merged(changes: Iterable[Change]) -> list[Change]:
    """In the order of the tree, with a create and a delete at one address as one replacement."""
    result: list[Change] = []
    for change in sorted(changes, key=lambda each: (each.address.order, each.action)):
        last = result[-1] if result else None
        if (
            last
            and last.address == change.address
            and last.action + change.action == "createdelete"
        ):
            result[-1] = last._replace(
                action="replace",
                certain=last.certain and change.certain,
                differences=(),
                reason=last.reason or "the stack that holds it is replaced",
                loses_data=change.loses_data,
                retained=change.retained,
            )
        else:
            result.append(change)
    return result


def is_retained(row: Row) -> bool:
    return row.external or row.policy == "Retain"


def _loses_data(row: Row) -> bool:
    # A server is deleted early, as rolling updates need, but its disk is lost all the same.
    holds_data = driver_of(row).holds_data or row.role in NOVA_SERVERS
    return holds_data and row.policy == "Delete" and not row.external


def _shown(value: Value, secret: bool) -> Value:
    return MASK if secret and value is not None and not isinstance(value, Unknown) else value
