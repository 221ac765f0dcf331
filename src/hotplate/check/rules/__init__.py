"""The mistakes that evaluation lets pass. Each module has one family, and a `check(model)`."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.check.rules import (
    attributes,
    balancers,
    conditions,
    deployments,
    depth,
    duplicates,
    environments,
    exclusive,
    facades,
    groups,
    identifiers,
    lists,
    lookalikes,
    ports,
    races,
    retired,
    scalars,
    scripts,
    sections,
    security_rules,
    servers,
    subnets,
    substitutions,
    validation,
    waits,
    zones,
)
from hotplate.language.diagnostics import Diagnostic

_RULES = (
    attributes,
    balancers,
    conditions,
    deployments,
    depth,
    duplicates,
    environments,
    exclusive,
    facades,
    groups,
    identifiers,
    lists,
    lookalikes,
    ports,
    races,
    retired,
    scalars,
    scripts,
    sections,
    security_rules,
    servers,
    subnets,
    substitutions,
    validation,
    waits,
    zones,
)


def apply_rules(model: CheckModel) -> Iterator[Diagnostic]:
    for rule in _RULES:
        yield from rule.check(model)
