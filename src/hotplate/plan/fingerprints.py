"""Lets a walk pass over a nested stack or a group in which nothing can have changed."""

from __future__ import annotations

from collections.abc import Collection

from hotplate.address import Address
from hotplate.language.program import Program
from hotplate.language.values import Value, has_unknown
from hotplate.large_values import is_large
from hotplate.plan.state_values import StateValues
from hotplate.state.declarations import IgnoredChanges
from hotplate.state.options import PlanOptions
from hotplate.state.resources import ResourceState
from hotplate.state.shared_values import cut, merged, with_digests
from hotplate.tree.scope import Node
from hotplate.tree.trace import Addresses, Mark, address_sets, single_addresses

MEMBERS_FINGERPRINT = "members_fingerprint"  # in the private data of a group that has completed


class Fingerprints:
    """Digests the inputs of scopes, and says which scopes a walk may pass over."""

    def __init__(
        self, program: Program, facts: StateValues, options: PlanOptions, ignored: IgnoredChanges
    ) -> None:
        state, bundle = facts.state, program.bundle
        self._facts = facts
        self._sets: dict[Addresses, str | None] = {}
        files: list[Value] = [dict(bundle.files), list(bundle.environments)]
        if bundle.signals != "direct":
            files.append(bundle.signals)
        # A scope that completed while changes were ignored may be behind its templates.
        self._files = state.digest([*files, dict(ignored)] if ignored else files)
        earlier = options.earlier.groups if options.earlier else ()
        texts = (*options.resize, *options.restore, *options.adopt, *earlier)
        addresses = map(Address.parse, texts)
        named = (state.at(each) or state.at(each.parent) for each in addresses)
        singled_out = [*options.singled_out, *(row.serial for row in named if row)]
        self._restless = state.restless(singled_out)
        # Hooks stop at resources that do not change, too.
        self._possible = not program.environment.registry.has_resource_entries

    def pass_over_nothing(self) -> None:
        self._possible = False

    def fingerprint(self, node: Node) -> str | None:
        """A digest of all that the scope's resources are computed from, if all is known."""
        assert node.resolved is not None
        return self._digest(node, node.resolved.properties)

    def members_fingerprint(self, node: Node) -> str | None:
        """The same for a group's members, whatever their number."""
        group, given = node.target.group, node.resolved
        assert group is not None and given is not None
        return self._digest(node, group.definition(given.properties)) if group.uniform else None

    def _digest(self, node: Node, properties: Value) -> str | None:
        given = node.resolved
        assert given is not None
        if given.opaque:
            return None
        rows = self._serials(single_addresses(given.trace))
        sets = [self._digest_of_set(each) for each in address_sets(given.trace)]
        if rows is None or None in sets:
            return None
        secret = [list(path) for path, trace in given.traces.items() if Mark.SECRET in trace]
        inputs = [properties, given.metadata, given.update_policy, given.deletion_policy]
        whole = [self._files, node.target.name, *inputs, secret, rows, *sorted(filter(None, sets))]
        if not is_large(whole):
            return self._facts.state.digest(whole)
        if has_unknown(inputs):
            return None
        return self._facts.state.digest(with_digests(merged({"inputs": cut(whole)})))

    def _serials(self, addresses: Collection[Address]) -> list[int] | None:
        """The rows behind the addresses, unless one is yet to be made."""
        sources = self._facts.sources
        if all(each in sources for each in addresses):
            return sorted(sources[each].serial for each in addresses)
        return None

    def _digest_of_set(self, addresses: Addresses) -> str | None:
        if addresses not in self._sets:
            serials = self._serials(addresses)
            self._sets[addresses] = None if serials is None else self._facts.state.digest(serials)
        return self._sets[addresses]

    def passes_over(self, row: ResourceState, fingerprint: str | None) -> bool:
        unchanged = fingerprint is not None and fingerprint == row.fingerprint
        return unchanged and self._possible and row.serial not in self._restless

    def unchanged_members(
        self, node: Node, group: ResourceState | None
    ) -> dict[str, ResourceState]:
        """The members that a change in the size of their group leaves as they are."""
        if group is None or group.fingerprint is None or not self._possible:
            return {}
        stored = group.contents.private.get(MEMBERS_FINGERPRINT)
        if stored is None or stored != self.members_fingerprint(node):
            return {}
        return {
            name: row
            for name, (row, *others) in self._facts.state.slots(group.serial).items()
            if not others
            and row.serial not in self._restless
            and (row.fingerprint or not row.nests)
        }
