"""The creates and updates that a plan showed, as bounds on an operation that runs later.

Values are held as outlines. An outline is a digest where the plan knew the value, None where it
did not, and a list or a map of outlines where it knew a part.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import field

from hotplate.address import Address
from hotplate.language.values import Unknown, Value, has_unknown
from hotplate.large_values import is_large, once_if_large, remembering
from hotplate.plan.changes import Plan
from hotplate.plan.diff import Step
from hotplate.state.forms import Form
from hotplate.state.vault import pack
from hotplate.tree.definition import Resolved

_FATES = {"create": "created", "replace": "replaced", "update": "updated"}


class Bound(Form, array_like=True):
    """What may happen at one address. It is stored as a list, in this order."""

    makes: bool  # a new object may come
    changed: Sequence[str] | None  # the properties that may change; None if they were not known
    properties: Mapping[str, Any]  # the outline of each
    rest: Any  # that of the metadata and the external id


class Bounds(Form):
    """All the creates and updates of one plan. Digests can give a weak secret away: seal it."""

    after: int = field(name="after")  # the stack's latest operation when the plan was made
    steps: Mapping[str, Bound] = field(name="steps", default={})
    unforeseen: Sequence[str] = field(name="unforeseen", default=())  # as in `Plan`
    rolling: Sequence[str] = field(name="rolling", default=())

    def objection(self, address: Address, step: Step, want: Resolved) -> str:
        """How the step goes beyond the plan, as in "would be updated". Empty if it does not."""
        if _is_within(address, self.unforeseen):
            return ""
        # What an earlier run of the same plan has made may be finished in any way.
        is_ours = step.row is None or step.row.is_made_after(self.after)
        bound, fate = self.steps.get(str(address)), f"would be {_FATES[step.action]}"
        if bound is None:
            return "" if is_ours and _is_within(address, self.rolling) else fate
        if step.action != "update" and not bound.makes:
            return fate
        names = step.changed if step.action == "update" else list(bound.properties)
        allowed = names if is_ours or bound.changed is None else bound.changed
        if step.action == "update" and (others := [n for n in names if n not in allowed]):
            return f"would get a change of {', '.join(others)}"
        unlike = [n for n in names if not _fits(bound.properties.get(n), want.properties.get(n))]
        if unlike:
            return f"would get another value of {', '.join(unlike)}"
        return "" if _fits(bound.rest, _rest(want)) else "would get other metadata, or another id"


@remembering()
def bounds_of(plan: Plan, after: int) -> Bounds:
    steps = {str(address): _bound(step, want) for address, (step, want) in plan.steps.items()}
    return Bounds(after, steps, list(map(str, plan.unforeseen)), list(map(str, plan.rolling)))


def _bound(step: Step, want: Resolved) -> Bound:
    names = step.changed if step.action == "update" else [*want.properties, *step.changed]
    properties = {name: _outline(want.properties.get(name)) for name in names}
    changed = None if want.opaque else list(step.changed)
    return Bound(step.action != "update", changed, properties, _outline(_rest(want)))


def _rest(want: Resolved) -> Value:
    return [want.metadata, want.external_id]


def _is_within(address: Address, tops: Sequence[str]) -> bool:
    return any(Address.parse(top).contains(address) for top in tops)


@once_if_large
def _outline(value: Value) -> Any:
    if isinstance(value, Unknown):
        return None
    if not has_unknown(value):
        return digest(value)
    if isinstance(value, dict):
        return {digest(key): _outline(item) for key, item in value.items()}
    return [_outline(item) for item in value]


@once_if_large
def _fits(outline: Any, value: Value) -> bool:
    """Whether the value agrees with all that the plan knew of it."""
    if outline is None or isinstance(value, Unknown):
        return True
    if isinstance(outline, str):
        return has_unknown(value) or digest(value) == outline
    if isinstance(outline, dict):
        items = (
            {digest(key): item for key, item in value.items()} if isinstance(value, dict) else {}
        )
        return all(_fits(each, items.get(key)) for key, each in outline.items())
    if not isinstance(value, list) or len(value) > len(outline):
        return False
    # An item that was not known may have been left out in the end.
    if len(value) < len(outline):
        rest = iter(outline)
        in_order = all(any(_fits(each, item) for each in rest) for item in value)
        return in_order and len(outline) - len(value) <= outline.count(None)
    return all(map(_fits, outline, value))


@once_if_large
def digest(value: Value) -> str:
    """A digest that does not depend on the order of any map's keys."""
    if isinstance(value, dict):
        value = {key: _abridged(value[key]) for key in sorted(value, key=repr)}
    elif isinstance(value, list | tuple):
        value = list(map(_abridged, value))
    return hashlib.sha256(pack(value)).hexdigest()[:24]


def _abridged(item: Value) -> Value:
    """A digest in the place of each list, map and large text, so that a shared one is read once."""
    return [digest(item)] if isinstance(item, dict | list | tuple) or is_large(item) else item
