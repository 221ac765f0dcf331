"""Why a plan changes something: the chain of causes, which may begin in another stack."""

from __future__ import annotations

from collections.abc import Mapping

from hotplate.address import Address
from hotplate.plan.changes import Change, Difference, PlannedOutput

_LONGEST_CHAIN = 5  # resources, within one stack


def verb_of(change: Change) -> str:
    """The word by which a plan names a change."""
    if change.action == "delete" and change.retained:
        return "forget"
    if change.action == "create" and change.adopts:
        return "adopt"
    return "rebuild" if change.rebuilds and change.action == "update" else change.action


def causes(
    effect: Difference | PlannedOutput, changes: Mapping[Address, Change], prefix: str = ""
) -> list[str]:
    """From the first cause to the nearest. Where several resources feed it, the likeliest.

    `prefix` stands before each address and parameter, for a chain that another stack shows.
    """
    chain: list[str] = []
    while effect.resources and not effect.parameters:
        if len(chain) == _LONGEST_CHAIN:
            return ["...", *chain]
        sources = [changes[each] for each in effect.resources if each in changes]
        if not sources:
            return [f"{prefix}{effect.resources[0]}", *chain]
        source = min(sources, key=lambda each: (each.action == "update", not each.certain))
        step = f"{verb_of(source)} {prefix}{source.address}"
        causing = (each for each in source.differences if each.name in source.because)
        if (earlier := next(causing, None)) is None or source.restored:
            return [f"{step} ({source.reason})" if source.reason else step, *chain]
        chain.insert(0, f"{earlier.name} -> {step}")
        effect = earlier
    if not effect.parameters:
        return ["a change in the files", *chain]
    parameters = ", ".join(prefix + name for name in effect.parameters)
    return [*effect.upstream, f"parameter {parameters}", *chain]
