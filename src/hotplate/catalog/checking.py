"""Turns properties as written into properties as drivers see them, and says what is wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hotplate.budget import counted, spend
from hotplate.catalog.conversion import EMPTY, convert, wrong_type
from hotplate.catalog.problems import Problem, Rename, spell
from hotplate.catalog.relations import is_set
from hotplate.catalog.rules import RULES
from hotplate.catalog.schema import Property, PropertyPath, ResourceType, Schema, Translation
from hotplate.language.spelling import nearest
from hotplate.language.types import ERROR
from hotplate.language.values import Properties, Unknown, Value, show
from hotplate.large_values import is_large, once_if_large

_REPORTED = Unknown(ERROR)
_MOST_NAMES_IN_HELP = 12


class Checked(NamedTuple):
    # Under today's names, converted, with defaults and without nulls. Where there are problems,
    # each faulty value is an `Unknown(ERROR)`, so that nothing reports it again.
    properties: Properties
    problems: Sequence[Problem] = ()
    renames: Sequence[Rename] = ()


def check_properties(kind: ResourceType, given: Properties) -> Checked:
    """Check a resource's properties. Any value, at any depth, may be an `Unknown`."""
    if kind.accepts_anything:
        return Checked({name: value for name, value in given.items() if value is not None})
    if kind.name == "OS::Neutron::Subnet" and given.get("gateway_ip", "") is None:
        given = {**given, "gateway_ip": ""}  # Heat documents null as a subnet with no gateway
    walk = _Walk(kind.name, "property")
    properties = walk.map(kind.properties, given, ())
    for rule in RULES.get(kind.name, ()):
        for problem in rule(properties):
            walk.problems.append(problem._replace(path=walk.as_written(problem.path)))
    return Checked(properties, walk.problems, walk.renames)


def check_update_policy(kind: ResourceType, given: Properties) -> Checked:
    """Check an `update_policy`. A type that has none refuses every key."""
    walk = _Walk(f"the update policy of {kind.name}", "key")
    return Checked(walk.map(kind.update_policy, given, ()), walk.problems)


def default_of(prop: Property) -> Value:
    """The property's default, just as if a template had given it."""
    return _Walk("", "").value(prop._replace(constraints=()), prop.default, ())


@once_if_large
def _if_sound(prop: Property, given: Value) -> Value:
    """The checked form of a value, or None if there is something to say of it and of its place."""
    walk = _Walk("", "")
    value = walk.checked(prop, given, ("",))
    return None if walk.problems or walk.renames else value


_ITEM_BYTES = 100  # in a list that is copied, with a share for the problems found in it


class _Walk:
    """One pass over values and their schema."""

    __slots__ = ("_noun", "_owner", "problems", "renames")

    def __init__(self, owner: str, noun: str) -> None:
        self._owner = owner
        self._noun = noun
        self.problems: list[Problem] = []
        self.renames: list[Rename] = []

    def map(self, schema: Schema, given: Properties, at: PropertyPath) -> Properties:
        result: Properties = {}
        for name, value in given.items():
            prop = schema.get(name)
            if prop is None:
                if (meant := self._unknown(schema, name, at)) and meant not in given:
                    result[meant] = _REPORTED
            elif not prop.implemented:
                self._unimplemented((*at, name))
            elif value is not None:
                result[name] = self.value(prop, value, (*at, name))
        for name, translation in schema.translations.items():
            if name in given:
                self._translate(schema, translation, result, given, (*at, name))
        for name in schema.required:
            if name not in result:
                self._fill_required(schema[name], result, name, at, is_null=name in given)
        return schema.defaults | result if schema.defaults else result

    def value(self, prop: Property, given: Value, at: PropertyPath) -> Value:
        if prop.kind == "any":
            return given
        if is_large(given) and (sound := _if_sound(prop, given)) is not None:
            return sound
        return self.checked(prop, given, at)

    def checked(self, prop: Property, given: Value, at: PropertyPath) -> Value:
        value = convert(prop, given)
        if value is None:
            self.problems.append(wrong_type(prop, given, at))
            return _REPORTED
        if isinstance(value, Unknown):
            return value
        if prop.schema is not None:
            value = counted(self.map(prop.schema, value, at))
        elif (items := prop.items) is not None:
            spend(len(value) * _ITEM_BYTES)
            value = [
                self.value(items, EMPTY[items.kind] if item is None else item, (*at, index))
                for index, item in enumerate(value)
            ]
        for constraint in prop.constraints:
            if violation := constraint.violation(value):
                message = f"{spell(at)} {violation}"
                self.problems.append(Problem("broken-constraint", at, message, value=show(value)))
                return _REPORTED
        return value

    def as_written(self, path: PropertyPath) -> PropertyPath:
        for old, new_name, certain in self.renames:
            if certain and path[: len(old)] == (*old[:-1], new_name):
                return (*old, *path[len(old) :])
        return path

    def _translate(
        self,
        schema: Schema,
        translation: Translation,
        result: Properties,
        given: Properties,
        at: PropertyPath,
    ) -> None:
        how, new_name, wrap = translation
        self.renames.append(Rename(at, new_name, how == "rename" and new_name not in given))
        value = result.pop(str(at[-1]), None)
        if value is None:
            return
        if how == "spread" and isinstance(value, dict):
            for name, item in value.items():
                if name in schema and item is not None:
                    self._move(self.value(schema[name], item, (*at, name)), name, result, at)
        elif how == "rename" and new_name:
            self._move(value, new_name, result, at)
        elif how == "append" and new_name and value != "":
            listed = result.get(new_name, [])
            if isinstance(listed, list):
                added = self.value(schema[new_name], [{wrap: value} if wrap else value], at)
                result[new_name] = listed + added

    def _move(self, value: Value, name: str, result: Properties, at: PropertyPath) -> None:
        current = result.get(name)
        if is_set(value) and is_set(current):
            message = f"{name} and its retired form {at[-1]} cannot both be given"
            self.problems.append(
                Problem("conflicting-properties", at, message, f"Keep only {name}.", at_key=True)
            )
        elif is_set(value) or not current:
            result[name] = value

    def _fill_required(
        self, prop: Property, result: Properties, name: str, at: PropertyPath, *, is_null: bool
    ) -> None:
        # Heat reads a null as an empty value, which will do unless it has to name something.
        if is_null and not (prop.id_of and prop.kind == "string"):
            if prop.kind != "any":
                result[name] = self.value(prop, EMPTY[prop.kind], (*at, name))
            return
        result[name] = _REPORTED
        if is_null:
            message = f"{spell((*at, name))} is required, but it is null"
            self.problems.append(Problem("missing-property", (*at, name), message))
        else:
            message = f"{self._place(at)} needs the {self._noun} {name!r}"
            self.problems.append(Problem("missing-property", at, message, at_key=True))

    def _unknown(self, schema: Schema, name: str, at: PropertyPath) -> str | None:
        """Report a key that the schema lacks, and return the one that was probably meant."""
        offered = [
            key
            for key, prop in schema.items()
            if prop.implemented and prop.support.status != "HIDDEN"
        ]
        meant = nearest(str(name), offered)
        if meant:
            advice = f"Did you mean {meant!r}?"
        elif len(offered) > _MOST_NAMES_IN_HELP and not at:
            advice = f"`hotplate types {self._owner}` lists what it takes."
        else:
            advice = f"Use one of: {', '.join(offered)}." if offered else "Remove it."
        message = f"{self._place(at)} has no {self._noun} {name!r}"
        self.problems.append(Problem("unknown-property", (*at, name), message, advice, at_key=True))
        return meant

    def _unimplemented(self, at: PropertyPath) -> None:
        message = f"{self._owner} does not implement {spell(at)}"
        self.problems.append(
            Problem("unimplemented-property", at, message, "Remove it.", at_key=True)
        )

    def _place(self, at: PropertyPath) -> str:
        return f"{spell(at)} of {self._owner}" if at else self._owner
