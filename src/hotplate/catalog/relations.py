"""The common ways in which one property depends on another. Each is silent when in doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from typing import TypeAlias

from hotplate.catalog.problems import Problem
from hotplate.language.values import Properties, Unknown, Value, show

Rule: TypeAlias = Callable[[Properties], Iterable[Problem]]


def is_set(value: Value) -> bool:
    """Whether it is sure to be more than null, false or empty. A resource's reference is."""
    return value.origin is not None if isinstance(value, Unknown) else bool(value)


def conflict(name: str, message: str, advice: str = "") -> Problem:
    return Problem("conflicting-properties", (name,), message, advice, at_key=True)


def missing(message: str, advice: str = "") -> Problem:
    return Problem("missing-property", (), message, advice, at_key=True)


def either(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def at_most_one(*names: str) -> Rule:
    def rule(properties: Properties) -> Iterator[Problem]:
        given = [name for name in names if is_set(properties.get(name))]
        if len(given) > 1:
            yield conflict(given[1], f"{given[0]} and {given[1]} cannot both be given", "Keep one.")

    return rule


def at_least_one(*names: str) -> Rule:
    def rule(properties: Properties) -> Iterator[Problem]:
        if properties.keys().isdisjoint(names):
            yield missing(f"one of {either(names)} is needed")

    return rule


def exactly_one(*names: str) -> Rule:
    return every(at_least_one(*names), at_most_one(*names))


def needs(name: str, other: str) -> Rule:
    def rule(properties: Properties) -> Iterator[Problem]:
        if is_set(properties.get(name)) and other not in properties:
            yield Problem("missing-property", (name,), f"{name} needs {other}", at_key=True)

    return rule


def needed_when(name: str, other: str, *values: Value) -> Rule:
    def rule(properties: Properties) -> Iterator[Problem]:
        if properties.get(other) in values and not properties.get(name):
            yield missing(f"{name} is needed where {other} is {either(map(str, values))}")

    return rule


def barred_when(name: str, other: str, *values: Value) -> Rule:
    def rule(properties: Properties) -> Iterator[Problem]:
        if properties.get(other) in values and is_set(properties.get(name)):
            yield conflict(
                name, f"{name} cannot be given where {other} is {either(map(str, values))}"
            )

    return rule


def ascending(*names: str) -> Rule:
    def rule(properties: Properties) -> Iterator[Problem]:
        known = [name for name in names if isinstance(properties.get(name), int)]
        for low, high in combinations(known, 2):
            if properties[low] > properties[high]:
                values = f"{show(properties[low])} and {show(properties[high])}"
                message = f"{low} cannot be greater than {high}"
                yield Problem("conflicting-properties", (low,), message, value=values)
                return

    return rule


def every(*rules: Rule) -> Rule:
    return lambda properties: (problem for rule in rules for problem in rule(properties))


def inside(name: str, *rules: Rule) -> Rule:
    """The rules hold for the map under this name, or for each map in the list under it."""
    inner = every(*rules)

    def rule(properties: Properties) -> Iterator[Problem]:
        value = properties.get(name)
        if isinstance(value, dict):
            yield from (found._replace(path=(name, *found.path)) for found in inner(value))
        for index, item in maps_in(value):
            yield from (found._replace(path=(name, index, *found.path)) for found in inner(item))

    return rule


def maps_in(value: Value) -> Iterator[tuple[int, Properties]]:
    """The known members of a list of maps, with their indexes."""
    if isinstance(value, list):
        yield from ((index, item) for index, item in enumerate(value) if isinstance(item, dict))
