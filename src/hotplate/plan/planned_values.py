"""Facts for a plan: what the rows record, with `Unknown` for what a change will bring."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from hotplate.address import Address
from hotplate.catalog import resource_type
from hotplate.drivers.base import Driver
from hotplate.language.types import ANY, STRING
from hotplate.language.values import Unknown, Value, has_unknown
from hotplate.masking import hidden_parts
from hotplate.plan.diff import Step
from hotplate.plan.stack_state import StackState, driver_of
from hotplate.plan.state_values import AttributeCache, Stale, StateValues, repeats
from hotplate.state.requirements import Requirements
from hotplate.state.resources import ResourceState
from hotplate.tree.definition import Resolved
from hotplate.tree.masked import masked_properties
from hotplate.tree.scope import Node, Scope
from hotplate.tree.trace import SECRET, Mark, Source, addresses_in


class _Coming:
    def __init__(self, step: Step, driver: Driver, want: Resolved) -> None:
        self.step, self.driver, self.want = step, driver, want
        self.is_new = step.action != "update"

    @cached_property
    def attributes(self) -> Mapping[str, Value]:
        usable = not self.want.opaque and not self.want.faults and self.want.external_id is None
        return self.driver.predict(self.want.properties) if usable else {}


def _adopted_id(node: Node, step: Step) -> str | None:
    """The id of the object that the step takes over, if that is what `get_resource` gives."""
    return step.adopts if step.adopts and node.target.kind and node.kind.reference.id_of else None


def _secrets_of(node: Node) -> list[Value]:
    """The secrets in the node's properties, those that are not known yet among them."""
    assert node.resolved is not None
    properties = node.resolved.properties
    masked = masked_properties(node).items()
    found = [part for name, shown in masked for part in hidden_parts(properties[name], shown)]
    return found + [Unknown() for _, shown in masked if has_unknown(shown)]


class PlannedValues(StateValues):
    """The ids and attributes that resources will have once a plan's steps are taken."""

    def __init__(self, state: StackState, cache: AttributeCache) -> None:
        super().__init__(state, cache)
        self.renewed: set[Address | None] = set()
        self._coming: dict[Node, _Coming] = {}
        self._obscure: set[Node] = set()
        self._stale: Stale | None = None  # set once it answers for outputs
        self._disturbed: set[Address] = set()  # that stay, while what stands on them comes or goes

    def expect(self, node: Node, step: Step, driver: Driver) -> None:
        assert node.resolved is not None
        if step.row is not None and step.action in ("keep", "update"):
            self.chosen[node] = step.row
        if step.action == "keep":
            return
        self._coming[node] = _Coming(step, driver, node.resolved)
        fresh = step.action != "update" and step.certain and node.resolved.external_id is None
        if (
            fresh
            and not _adopted_id(node, step)
            and driver.predict_reference(node.resolved.properties) is None
        ):
            self.renewed.add(node.address)

    def obscure(self, node: Node) -> None:
        """Nothing can be said of this node yet."""
        self._obscure.add(node)

    def turn_to_outputs(self, stale: Stale, destroyed: Iterable[int]) -> None:
        """From now on, give attributes as the outputs will read them after the last step."""
        self._stale, rows = stale, self.state.rows
        going = [rows[serial] for serial in destroyed]
        sources: set[Source] = set()
        for coming in (each for each in self._coming.values() if each.driver.outside_effect):
            sources |= coming.want.trace
            going += [coming.step.row] if coming.step.row else []
        self._disturbed |= addresses_in(frozenset(sources))
        required = Requirements.union(
            row.requires for row in going if driver_of(row).outside_effect
        )
        self._disturbed.update(rows[serial].address for serial in required if serial in rows)

    def _is_unsettled(self, row: ResourceState, name: str) -> bool:
        """Whether other objects' changes may show in the attribute, as subnets do in a network."""
        driver = driver_of(row)
        if row.address not in self._disturbed or not driver.outside_effect:
            return False
        own = {*driver.stable_attributes(frozenset()), *driver.predict(row.contents.properties)}
        return name not in own

    def _of_cloud_object(self, row: ResourceState, name: str, *, live: bool) -> Value:
        if self._stale is None:
            return super()._of_cloud_object(row, name, live=live)
        if self._is_unsettled(row, name):
            kind = resource_type(row.canonical_type)
            return Unknown(kind.attributes[name].type if kind and name in kind.attributes else ANY)
        return self._latest(row, name, self._stale)

    def row_of(self, node: Node) -> ResourceState | None:
        coming = self._coming.get(node)
        return None if coming is not None and coming.is_new else super().row_of(node)

    def reference(self, node: Node, trace: set[Source]) -> Value:
        if node in self._obscure:
            return Unknown(STRING)
        if (coming := self._coming.get(node)) is None or not coming.is_new:
            return super().reference(node, trace)
        trace.add(node.address)
        if coming.want.external_id is not None:
            trace.update(coming.want.other_trace & SECRET)
            return coming.want.external_id
        if (predicted := coming.driver.predict_reference(coming.want.properties)) is not None:
            if repeats(predicted, _secrets_of(node)):
                trace.add(Mark.SECRET)
            return predicted
        if id := _adopted_id(node, coming.step):
            return id
        assert node.target.kind is not None
        return Unknown(node.target.kind.reference, node.address)

    def attribute(self, node: Node, name: str, path: Sequence[Value], trace: set[Source]) -> Value:
        kind = node.target.kind
        if node in self._obscure:
            return Unknown()
        if (coming := self._coming.get(node)) is None or kind is None or kind.accepts_anything:
            return super().attribute(node, name, path, trace)
        if not coming.is_new and name in coming.driver.stable_attributes({*coming.step.changed}):
            return super().attribute(node, name, path, trace)
        trace.add(node.address)
        secrets = _secrets_of(node)
        if coming.driver.outside_effect:
            is_secret = bool(secrets) and repeats(coming.attributes.get(name), secrets)
        else:
            is_secret = bool(secrets)
        if is_secret or name in coming.driver.secret_attributes:
            trace.add(Mark.SECRET)
        if name in coming.attributes:
            return coming.attributes[name]
        return Unknown(kind.attributes[name].type) if name in kind.attributes else Unknown()

    def _pin(self, row: ResourceState, name: str, value: Value) -> None:
        """A plan changes no row."""

    def scope_of(self, node: Node) -> Scope | Unknown | None:
        return Unknown() if node in self._obscure else super().scope_of(node)
