"""Holds resources to policies. Check, the plan and the deployment all judge through this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from hotplate.address import Address
from hotplate.budget import spend
from hotplate.catalog import resource_type, type_names
from hotplate.check.assertions import PropertiesView, holds
from hotplate.check.model import Resource, grouped
from hotplate.check.policies import Policy
from hotplate.language import yaql_runner
from hotplate.language.diagnostics import Diagnostic, over_limit
from hotplate.language.values import Properties, Unknown
from hotplate.limits import Limits
from hotplate.tree.expanded import Expanded
from hotplate.tree.groups import AutoScalingGroup, ResourceGroup
from hotplate.tree.masked import masked_properties
from hotplate.tree.scope import Node

_MOST_NAMED = 3
_SIZES = ("count", "desired_capacity", "DesiredCapacity", "Size")


class Violation(NamedTuple):
    address: Address
    found: Diagnostic  # its message does not name the resource


class Judge:
    """Some policies, and a count of the assertions that had to be left open."""

    def __init__(self, policies: Sequence[Policy], limits: Limits) -> None:
        self._policies, self._limits = policies, limits
        # A limit may take seconds to reach, so a policy that has met one is not run again.
        self._over_limit: dict[Policy, str] = {}
        self.undecided = 0

    def findings(self, resources: Iterable[Expanded]) -> list[Diagnostic]:
        """One for each policy and place, since the members of a group share their definition."""
        violations = (each for resource in resources for each in self.violations(resource))
        addresses = grouped((found, address) for address, found in violations)
        return [
            found._replace(message=f"{_listed(named)}: {found.message}")
            for found, named in addresses.items()
        ]

    def violations(self, resource: Expanded) -> Iterator[Violation]:
        """The policies that a resource is known to break, and those that cannot be evaluated."""
        node, resolved = resource.node, resource.resolved
        # Its faults are reported anyway, and the properties of an external one are never used.
        if resolved.faults or resolved.external_id is not None:
            return
        for policy in self._policies:
            if _applies(policy.type, node) and (found := self._verdict(policy, resource)):
                yield Violation(node.address, found)

    def _verdict(self, policy: Policy, resource: Expanded) -> Diagnostic | None:
        spend()
        node = resource.node
        if policy in self._over_limit:
            return _unjudged(policy, node, self._over_limit[policy])
        view = _view(policy, node, _properties(resource))
        try:
            verdict = self._holds(policy, resource, view)
        except yaql_runner.Exceeded as error:
            refusal = over_limit(f"it {error.what}", error.limit, self._limits, policy.span)
            self._over_limit[policy] = refusal.message
            return _unjudged(policy, node, refusal.message)
        except yaql_runner.Failed as error:
            return _unjudged(policy, node, self._cause(error, policy, resource))
        if verdict is None:
            self.undecided += 1
        return _broken(policy, resource, view.last_read) if verdict is False else None

    def _holds(self, policy: Policy, resource: Expanded, view: PropertiesView) -> bool | None:
        address, properties = resource.node.address, Unknown() if resource.resolved.opaque else view
        return holds(policy.assertion, str(address), resource.type, properties, self._limits)

    def _cause(self, error: yaql_runner.Failed, policy: Policy, resource: Expanded) -> str:
        """Why an assertion failed. yaql quotes values, so it is asked again without the secrets."""
        if not resource.resolved.secret_names:
            return str(error)
        masked = _properties(resource) | masked_properties(resource.node)
        try:
            self._holds(policy, resource, _view(policy, resource.node, masked))
        except yaql_runner.Failed as harmless:
            return str(harmless)
        except yaql_runner.Exceeded:
            pass
        return "it fails on a secret value"


def _applies(pattern: str, node: Node) -> bool:
    """By the type that is made, or by the team's own name for it."""
    if pattern == "*" or (node.target.kind and fnmatchcase(node.target.name, pattern)):
        return True
    return fnmatchcase(node.type_name, pattern) and resource_type(node.type_name) is None


def _view(policy: Policy, node: Node, properties: Properties) -> PropertiesView:
    kind = node.target.kind
    if kind is None or kind.accepts_anything:
        return PropertiesView(properties, {}, None)
    return PropertiesView(properties, kind.properties, _possible_properties(policy.type, kind.name))


@lru_cache(maxsize=1024)
def _possible_properties(pattern: str, type_name: str) -> frozenset[str]:
    """Those of all the types that a pattern matches, under today's names."""
    names = {type_name, *(name for name in type_names() if fnmatchcase(name, pattern))}
    schemas = (kind.properties for kind in map(resource_type, names) if kind is not None)
    return frozenset(key for each in schemas for key in each if key not in each.translations)


def _properties(resource: Expanded) -> Properties:
    """The properties, with the size that a group is to have: `scale` changes no template."""
    properties, group = resource.resolved.properties, resource.node.target.group
    if not isinstance(group, ResourceGroup | AutoScalingGroup):
        return properties
    if resource.size is None or resource.size == group.size(properties):
        return properties
    declared = resource.node.kind.properties
    return properties | {name: resource.size for name in _SIZES if name in declared}


def _broken(policy: Policy, resource: Expanded, deciding: str | None) -> Diagnostic:
    node, resolved = resource.node, resource.resolved
    placed, span = Resource(node, resolved, None, 1), node.span
    if deciding is not None:
        key, value = placed.span_at((deciding,), key=True), placed.span_at((deciding,))
        if key != value:  # or else the property is not written out
            span = key if isinstance(resolved.properties.get(deciding), list | dict) else value
    found = placed.error(policy.code, policy.message, span, _source(policy))
    return found if resource.certain and policy.severity == "error" else found.as_warning()


def _unjudged(policy: Policy, node: Node, cause: str) -> Diagnostic:
    """An error whatever the policy's severity, since it may hide any number of violations."""
    message = f"the policy cannot be evaluated: {cause}"
    return Diagnostic(policy.code, message, node.span, _source(policy), chain=node.scope.chain)


def _source(policy: Policy) -> str:
    return f"The policy {policy.code} is at {policy.span.file}:{policy.span.line}."


def _listed(addresses: Sequence[Address]) -> str:
    rest = len(addresses) - _MOST_NAMED
    return ", ".join(map(str, addresses[:_MOST_NAMED])) + (
        f" and {rest:,} more" if rest > 0 else ""
    )
