"""Constraints on the values of parameters and properties."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, ClassVar

from hotplate.budget import spend
from hotplate.language.values import Unknown, Value, has_unknown, show, to_boolean, to_number

PATTERN_SECONDS = 2  # of CPU time, which is what `regex` counts
_PATTERN_BYTES = 300  # for each character, while it is compiled


class Constraint:
    """A rule for values that already have the right type.

    Constructors raise ValueError, with the cause, if the rule itself is unsound.
    """

    key: ClassVar[str]
    parameter_types: ClassVar[tuple[str, ...]]

    def __init__(self, definition: Any, description: str | None = None) -> None:
        self.definition = definition
        self.description = description
        self._read(definition)

    def _read(self, definition: Any) -> None:
        """Check and pick apart the rule as it is written."""

    def violation(self, value: Value) -> str | None:
        """What is wrong, as in "must be at least 1". It never holds the value."""
        if isinstance(value, Unknown):
            return None
        broken = self._broken(value)
        if broken and self.description:
            return f"{broken}: {' '.join(str(self.description).split())}"
        return broken

    def _broken(self, value: Value) -> str | None:
        raise NotImplementedError

    def _numbers(self, *keys: str) -> list[Any]:
        given = self.definition
        if not isinstance(given, dict) or not given.keys() <= set(keys):
            raise ValueError(f"{self.key} takes a map with the keys {' and '.join(keys)}")
        try:
            return [None if given.get(key) is None else to_number(given[key]) for key in keys]
        except ValueError:
            raise ValueError(f"{' and '.join(keys)} of {self.key} must be numbers") from None


class Range(Constraint):
    key = "range"
    parameter_types: ClassVar[tuple[str, ...]] = ("number",)

    def _read(self, definition: Any) -> None:
        self.min, self.max = self._numbers("min", "max")
        if self.min is None and self.max is None:
            raise ValueError(f"{self.key} needs min, max or both")

    def _broken(self, value: Value) -> str | None:
        try:
            return f"must be {self._bounds()}" if self._excludes(to_number(value)) else None
        except ValueError:
            return "must be a number"

    def _excludes(self, number: float) -> bool:
        return (self.min is not None and number < self.min) or (
            self.max is not None and number > self.max
        )

    def _bounds(self) -> str:
        if self.min is None:
            return f"at most {self.max}"
        return f"at least {self.min}" if self.max is None else f"from {self.min} to {self.max}"


class Length(Range):
    key = "length"
    parameter_types = ("string", "comma_delimited_list", "json")

    def _read(self, definition: Any) -> None:
        super()._read(definition)
        if isinstance(self.min, float) or isinstance(self.max, float):
            raise ValueError("min and max of length must be whole numbers")

    def _broken(self, value: Value) -> str | None:
        if isinstance(value, (str, list, dict)) and not self._excludes(len(value)):
            return None
        return f"must have a length {'of ' if None in (self.min, self.max) else ''}{self._bounds()}"


class Modulo(Constraint):
    key = "modulo"
    parameter_types = ("number",)

    def _read(self, definition: Any) -> None:
        self.step, self.offset = self._numbers("step", "offset")
        if any(number is None or number % 1 for number in (self.step, self.offset)):
            raise ValueError("modulo needs a step and an offset, both whole numbers")
        if abs(self.offset) >= abs(self.step) or self.step * self.offset < 0:
            raise ValueError("the offset of modulo must be smaller than its step, and of its sign")

    def _broken(self, value: Value) -> str | None:
        if to_number(value) % self.step == self.offset:
            return None
        return f"must be a multiple of {self.step}, plus {self.offset}"


class AllowedValues(Constraint):
    key = "allowed_values"
    parameter_types = ("string", "number", "boolean", "comma_delimited_list")

    def _read(self, definition: Any) -> None:
        if not isinstance(definition, list):
            raise ValueError("allowed_values takes a list")
        self.allowed: list[Value] = definition

    def _broken(self, value: Value) -> str | None:
        if isinstance(value, list):
            if all(item in self.allowed or has_unknown(item) for item in value):
                return None
            return f"may only hold {self._listed()}"
        # Heat converts the allowed values to the value's type, but not for a list's members.
        convert: Callable[[Value], Value] = str
        if isinstance(value, (int, float)):
            convert = to_boolean if isinstance(value, bool) else to_number
        with suppress(ValueError):
            if value in [convert(allowed) for allowed in self.allowed]:
                return None
        return f"must be one of {self._listed()}"

    def _listed(self) -> str:
        return ", ".join(map(show, self.allowed))


class AllowedPattern(Constraint):
    key = "allowed_pattern"
    parameter_types = ("string",)

    def _read(self, definition: Any) -> None:
        if not isinstance(definition, str):
            raise ValueError("allowed_pattern takes a string")
        spend(len(definition) * _PATTERN_BYTES)
        try:
            re.compile(definition)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"allowed_pattern is not a regular expression: {error}") from None
        self.pattern = definition

    def _broken(self, value: Value) -> str | None:
        import regex  # slow to load

        from hotplate.language.patterns import compile_pattern

        spend()
        try:
            match = compile_pattern(self.pattern).match(str(value), timeout=PATTERN_SECONDS)
        except TimeoutError:
            return f"takes over {PATTERN_SECONDS} seconds to match the pattern {self.pattern}"
        except regex.error as error:
            return f"cannot be matched with the pattern {self.pattern}: {error}"
        # Not fullmatch: Heat takes the first match, so "a|ab" refuses "ab".
        if match and match.end() == len(str(value)):
            return None
        return f"must match the pattern {self.pattern}"


class CustomConstraint(Constraint):
    """A named format, or a kind of cloud object that the value must name."""

    key = "custom_constraint"
    parameter_types = AllowedValues.parameter_types

    def _read(self, definition: Any) -> None:
        self.name = str(definition)

    @property
    def needs_cloud(self) -> bool:
        from hotplate.language.formats import CLOUD_OBJECTS

        return self.name in CLOUD_OBJECTS

    def _broken(self, value: Value) -> str | None:
        from hotplate.language.formats import violation

        return None if has_unknown(value) else violation(self.name, value)


# In the order in which Heat looks for them: of several in one entry, only the first counts.
CONSTRAINTS: Mapping[str, type[Constraint]] = {
    kind.key: kind
    for kind in (Modulo, Range, Length, AllowedValues, AllowedPattern, CustomConstraint)
}


def constraint_from(entry: Mapping[str, Any]) -> Constraint:
    """The constraint of an entry such as `{"range": {"min": 1}}`, from HOT or the catalog."""
    for key, kind in CONSTRAINTS.items():
        if key in entry:
            return kind(entry[key], entry.get("description"))
    raise ValueError(f"a constraint needs one of {', '.join(CONSTRAINTS)}")
