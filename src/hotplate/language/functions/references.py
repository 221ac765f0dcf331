"""Functions that read from the stack: parameters, resources and files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from hotplate.language.context import Context
from hotplate.language.expressions import Expr, ListExpr, MapExpr, Reference
from hotplate.language.functions.base import Call, Fault, expect
from hotplate.language.paths import follow, step, warn_of_path
from hotplate.language.spelling import choices
from hotplate.language.types import STRING, kind_of
from hotplate.language.values import OMITTED, Unknown, Value, excess

_FACADE_PARTS = ("metadata", "deletion_policy", "update_policy")


class GetParam(Call):
    form = "NAME, or [NAME, KEY, ...]"

    def compute(self, context: Context) -> Value:
        args = self.args.resolve(context)
        if args and isinstance(args, str):
            return context.parameter(args, self.place)
        if not args:
            raise Fault("needs the name of a parameter")
        expect(args, ("string", "list"), "as its argument", self.args)
        name, *path = args if isinstance(args, list) else [Unknown()]
        expect(name, ("string",), "as the parameter's name", self.args)
        if isinstance(name, Unknown):
            return Unknown()
        value = context.parameter(name, self.place)
        if context.listening:
            warn_of_path(value, path, context, self.place, _step, "an empty string")
        for key in path:
            value = _step(value, key)
            if value is OMITTED:
                return ""  # templates rely on Heat not failing here
        return value


def _step(value: Value, key: Value) -> Value:
    """Unlike `get_attr`, `get_param` takes an index that is written as text."""
    if isinstance(key, str) and kind_of(value) in ("list", "string"):
        with suppress(ValueError):
            key = int(key)
    return step(value, key)


class ResourceCall(Call):
    names_resource = True
    resource: Expr

    def resource_name(self, context: Context) -> str | Unknown:
        name: str | Unknown = self.resource.resolve(context)
        expect(name, ("string",), "as the resource's name", self.resource)
        return name

    def references(self, context: Context) -> Iterator[Reference]:
        yield from self.args.references(context)
        name = self.resource.resolve(context)
        if isinstance(name, str):
            yield name, self.place

    def references_vary(self) -> bool:
        return not self.resource.constant or self.args.references_vary()


class GetResource(ResourceCall):
    form = "NAME"

    def prepare(self) -> None:
        self.resource = self.args
        if isinstance(self.args, (ListExpr, MapExpr)):
            raise Fault("takes the name of one resource", self.args)

    def compute(self, context: Context) -> Value:
        name = self.resource_name(context)
        return Unknown(STRING) if isinstance(name, Unknown) else context.reference(name, self.place)


class GetAttr(ResourceCall):
    form = "[RESOURCE, ATTRIBUTE, KEY, ...]"

    def prepare(self) -> None:
        self.resource, *rest = self.written_list(1, None)
        if not rest and "all_attributes" not in self.features:
            advice = self.needs("all_attributes", "Getting all attributes at once")
            raise Fault("needs the name of an attribute", help=advice)
        self.attribute = rest[0] if rest else None
        if rest and rest[0].node.value is None and "all_attributes" in self.features:
            self.attribute = None
        self.path = rest[1:]

    def compute(self, context: Context) -> Value:
        value = self._fetch(context)
        if isinstance(value, (list, dict)) and (over := excess(value, context.limits)):
            raise self.exceeded(f"gives {over[0]}", over[1], context)
        return value

    def _fetch(self, context: Context) -> Value:
        resource = self.resource_name(context)
        if isinstance(resource, Unknown):
            return Unknown()
        if self.attribute is None:
            return context.attributes(resource, self.place)
        name = self.attribute.resolve(context)
        expect(name, ("string",), "as the attribute's name", self.attribute)
        if isinstance(name, Unknown):
            return Unknown()
        path = [key for part in self.path if (key := part.evaluate(context)) is not OMITTED]
        if "path_passed_to_resource" in self.features:
            return context.attribute(resource, name, path, self.place)
        return follow(context.attribute(resource, name, (), self.place), path, context, self.place)


class GetFile(Call):
    form = "PATH"

    def compute(self, context: Context) -> Value:
        name = self.args.resolve(context)
        expect(name, ("string",), "as the file's name", self.args)
        return Unknown(STRING) if isinstance(name, Unknown) else context.file(name, self.place)


class ResourceFacade(Call):
    form = "metadata, deletion_policy or update_policy"

    def prepare(self) -> None:
        self.parts = {
            part.title().replace("_", "") if self.name.startswith("Fn::") else part: part
            for part in _FACADE_PARTS
        }
        if self.args.constant:
            self._part(self.args.node.value)

    def _part(self, name: Value) -> str:
        if not isinstance(name, str) or name not in self.parts:
            raise Fault("has no such part", self.args, help=choices(str(name), self.parts))
        return self.parts[name]

    def compute(self, context: Context) -> Value:
        name = self.args.resolve(context)
        return (
            Unknown() if isinstance(name, Unknown) else context.facade(self._part(name), self.place)
        )
