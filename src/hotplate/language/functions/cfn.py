"""The CloudFormation functions that have no twin in HOT."""

from __future__ import annotations

import re

from hotplate.language.context import Context
from hotplate.language.expressions import Expr
from hotplate.language.functions.base import Call, Fault, expect
from hotplate.language.functions.references import GetAttr
from hotplate.language.functions.replace import StrReplace
from hotplate.language.functions.strings import split
from hotplate.language.paths import step
from hotplate.language.sizing import load_json
from hotplate.language.spelling import suggestion
from hotplate.language.types import STRING, kind_of, map_of
from hotplate.language.values import OMITTED, Unknown, Value, has_unknown


class ParameterRef(Call):
    """A `Ref` to anything but a resource."""

    form = "NAME"

    def compute(self, context: Context) -> Value:
        name = self.args.resolve(context)
        expect(name, ("string",), "as the name", self.args)
        return Unknown() if isinstance(name, Unknown) else context.parameter(name, self.place)


class GetAtt(GetAttr):
    form = "[RESOURCE, ATTRIBUTE]"

    def prepare(self) -> None:
        self.resource, self.attribute = self.written_list(2, 2)
        self.path = []


class Replace(StrReplace):
    form = "[{PLACEHOLDER: VALUE, ...}, TEXT]"

    def written(self) -> tuple[Expr, Expr]:
        params, template = self.written_list(2, 2)
        return template, params


class GetAZs(Call):
    form = "''"

    def compute(self, context: Context) -> Value:
        return context.availability_zones(self.place)


class Base64(Call):
    """Heat leaves the text as it is."""

    form = "TEXT"

    def compute(self, context: Context) -> Value:
        text = self.args.resolve(context)
        expect(text, ("string",), "as its argument", self.args)
        return text


class FindInMap(Call):
    form = "[MAPPING, KEY, KEY]"

    def prepare(self) -> None:
        self.path = self.written_list(3, 3)

    def compute(self, context: Context) -> Value:
        value = self.around.mappings
        for written in self.path:
            key = written.resolve(context)
            found = step(value, key)
            if found is OMITTED:
                advice = suggestion(str(key), value if isinstance(value, dict) else ())
                raise Fault("finds no such entry in Mappings", written, key, advice)
            value = found
        return value


class Select(Call):
    form = "[INDEX, LIST], or [KEY, MAP]"

    def prepare(self) -> None:
        self.key, self.among = self.written_list(2, 2)

    def compute(self, context: Context) -> Value:
        key, among = self.key.resolve(context), self.among.resolve(context)
        if among and isinstance(among, str):
            try:
                among = load_json(among)
            except (ValueError, RecursionError):
                raise Fault("needs its text to be JSON", self.among, among) from None
        elif among == "":
            return ""
        if isinstance(among, Unknown) and among.type.kind in ("any", "string"):
            return Unknown()
        expect(among, ("list", "map", "null"), "to select from", self.among)
        if kind_of(among) == "map":
            expect(key, ("string",), "to select from a map", self.key)
        elif among is not None and not isinstance(key, Unknown):
            try:
                key = int(key)
            except (ValueError, TypeError, OverflowError):
                raise Fault("needs a number to select from a list", self.key, key) from None
        found = step(among, key)
        return "" if found is OMITTED else found


class Split(Call):
    form = "[SEPARATOR, TEXT]"

    def prepare(self) -> None:
        self.separator, self.text = self.written_list(2, 2)

    def compute(self, context: Context) -> Value:
        text, separator = self.text.resolve(context), self.separator.node.value
        expect(separator, ("string",), "as its separator, written out", self.separator)
        expect(text, ("string",), "to split", self.text)
        return split(self, text, separator, context)


class MemberListToMap(Call):
    form = "[Name, Value, ['.member.0.Name=KEY', '.member.0.Value=VALUE', ...]]"

    def prepare(self) -> None:
        self.key_field, self.value_field, self.members = self.written_list(3, 3)
        for field in (self.key_field, self.value_field):
            expect(field.node.value, ("string",), "as a field's name, written out", field)

    def compute(self, context: Context) -> Value:
        lines = self.members.resolve(context)
        expect(lines, ("list", "map"), "of members", self.members)
        if has_unknown(lines):
            return Unknown(map_of(STRING))
        members: dict[int, dict[str, str]] = {}
        for line in lines:
            if not isinstance(line, str) or "=" not in line:
                raise Fault("needs each member to be text with an =", self.members, line)
            name, _, text = line.partition("=")
            if match := re.match(r"\.member\.([0-9]{1,99})\.(.*)", name):
                members.setdefault(int(match[1]), {})[match[2]] = text
        key, value = self.key_field.node.value, self.value_field.node.value
        ordered = (members[index] for index in sorted(members))
        return {each[key]: each[value] for each in ordered if key in each and value in each}
