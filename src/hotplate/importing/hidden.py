"""Finds the values of hidden parameters, which Heat masks in a stack's environment."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hotplate.cloud.transport import Json
from hotplate.engine.operations.adopt import Entry
from hotplate.importing.reading import Dialect, History, StackTree, definitions_in
from hotplate.language.diagnostics import TemplateError
from hotplate.language.document import parse_document
from hotplate.language.environment import SECTIONS
from hotplate.language.values import Value
from hotplate.limits import Limits
from hotplate.masking import MASK

PARAMETERS, DEFAULTS = "parameters", "parameter_defaults"


class Hidden(NamedTuple):
    """One masked value of an environment."""

    section: str
    name: str


def masked_in(inputs: Json) -> list[Hidden]:
    environment = inputs["environment"]
    return [
        Hidden(section, name)
        for section in (PARAMETERS, DEFAULTS)
        for name, value in (environment.get(section) or {}).items()
        if value == MASK
    ]


def unmasked(inputs: Json, values: Mapping[Hidden, Value], limits: Limits) -> Json:
    """The inputs with these values. Other masked ones are left out, as are environment files."""
    environment = dict(inputs["environment"])
    for hidden in masked_in(inputs):
        section = environment[hidden.section] = dict(environment[hidden.section])
        del section[hidden.name]
        if hidden in values:
            section[hidden.name] = values[hidden]
    # Heat has merged them already, and among the plain files their secrets would be shown.
    spent = _environment_files(inputs, limits)
    files = {name: text for name, text in inputs["files"].items() if name not in spent}
    return inputs | {"environment": environment, "files": files}


def _environment_files(inputs: Json, limits: Limits) -> dict[str, Json]:
    """Those among the stack's files that are environments, and that no template reads."""
    files, found = inputs["files"], {}
    for name, text in files.items():
        if not isinstance(text, str) or "parameter" not in text:
            continue
        try:
            data = parse_document(name, text, limits).value
        except TemplateError:
            continue
        if isinstance(data, dict) and data.keys() <= {*SECTIONS}:
            others = (str(each) for other, each in files.items() if other != name)
            if not any(name in each for each in (str(inputs["template"]), *others)):
                found[name] = data
    return found


def from_environment_files(inputs: Json, limits: Limits) -> dict[Hidden, Value]:
    """The values on which Heat's environment files agree. A later update may have changed them."""
    environments, found = _environment_files(inputs, limits).values(), {}
    for hidden in masked_in(inputs):
        sections = (each.get(hidden.section) or {} for each in environments)
        given = [each[hidden.name] for each in sections if hidden.name in each]
        if given and given[0] is not None and all(each == given[0] for each in given):
            found[hidden] = given[0]
    return found


def from_history(
    inputs: Json,
    tree: StackTree,
    history: History,
    outputs: Mapping[str, Value],
    entries: Mapping[str, Entry],
) -> dict[Hidden, Value]:
    """The values that show in the stack's outputs, or in the properties that Heat has recorded."""
    masked = masked_in(inputs)
    seen: dict[Hidden, list[Value]] = {}
    for stack in tree.stacks() if masked else ():
        names = _hidden_in_scope(stack, masked, history)
        # After a failed update, a resource may still have the earlier values.
        pairs = [] if history.unsettled else list(_properties_of(stack, history))
        if stack is tree:
            pairs += _outputs_of(stack, outputs)
        data = {name: entries[str(each.address)].data for name, each in stack.resources.items()}
        matcher = _Matcher(names, inputs["files"], data)
        for written, value in pairs:
            for name, found in matcher.parameters(written, value):
                seen.setdefault(names[name], []).append(found)
    # One value may be seen both as a number and as text.
    return {hidden: found[0] for hidden, found in seen.items() if len({*map(str, found)}) == 1}


def _hidden_in_scope(
    stack: StackTree, masked: Sequence[Hidden], history: History
) -> dict[str, Hidden]:
    """The masked values that the parameters of one stack take, by name."""
    defaults = {each.name: each for each in masked if each.section == DEFAULTS}
    if not stack.address:
        return defaults | {each.name: each for each in masked if each.section == PARAMETERS}
    if (passed := history.properties.get(stack.address)) is None:
        return {}
    embedded = (passed.get(key) for key in ("parameters", "Parameters"))
    given = {*passed, *(name for each in embedded if isinstance(each, dict) for name in each)}
    return {name: each for name, each in defaults.items() if name not in given}


def _properties_of(stack: StackTree, history: History) -> Iterator[tuple[Any, Value]]:
    key, definitions = Dialect.of(stack.template).properties, definitions_in(stack.template)
    for name, resource in stack.resources.items():
        if name in definitions and resource.address in history.properties:
            yield definitions[name].get(key), history.properties[resource.address]


def _outputs_of(stack: StackTree, outputs: Mapping[str, Value]) -> Iterator[tuple[Any, Value]]:
    dialect = Dialect.of(stack.template)
    for name, output in (stack.template.get(dialect.outputs) or {}).items():
        yield output.get(dialect.value), outputs.get(name)


class _Hole(NamedTuple):
    """A part of a text that an expression fills."""

    expression: Any


class _Matcher:
    """Compares an expression with its value, to tell what its parameters were."""

    def __init__(
        self, names: Collection[str], files: Json, data: Mapping[str, Mapping[str, Value]]
    ) -> None:
        """`data` is what Heat keeps on each resource of the stack, such as a random string."""
        self._names, self._files, self._data = names, files, data

    def parameters(self, written: Any, value: Value) -> Iterator[tuple[str, Value]]:
        match written, value:
            case _, None:
                return
            case (({"get_param": str(name) | [str(name)]} | {"Ref": str(name)}), _):
                if name in self._names:
                    yield name, value
            case dict(), str() if parts := self._parts(written):
                for hole, text in _filled(list(map(self._known, parts)), value):
                    yield from self.parameters(hole.expression, text)
            case dict(), dict():
                for key, item in written.items():
                    yield from self.parameters(item, value.get(key))
            case list(), list() if len(written) == len(value):
                for pair in zip(written, value, strict=True):
                    yield from self.parameters(*pair)

    def _known(self, part: str | _Hole) -> str | _Hole:
        """The text that fills a hole, where that is plain. Fewer holes leave fewer readings."""
        match part:
            case _Hole(str(text)):
                return text
            case _Hole({"get_attr": [str(resource), str(attribute)]}):
                found = self._data.get(resource, {}).get(attribute)
                return found if isinstance(found, str) else part
        return part

    def _parts(self, call: Json) -> list[str | _Hole]:
        """The text that a call puts together, or nothing if it is no such call."""
        match call:
            case {"list_join": [str(glue), list(items)]} | {"Fn::Join": [str(glue), list(items)]}:
                return [each for item in items for each in (glue, _Hole(item))][1:]
            case {"str_replace": {"template": text, "params": dict(params)}}:
                if isinstance(text, dict) and isinstance(name := text.get("get_file"), str):
                    text = self._files.get(name)
                return _split(text, params) if isinstance(text, str) else []
        return []


def _split(text: str, params: Json) -> list[str | _Hole]:
    """A template of `str_replace`, cut at its keys. As in Heat, a longer key comes first."""
    parts: list[str | _Hole] = [text]
    for key in sorted(sorted(filter(None, params)), key=len, reverse=True):
        cut: list[str | _Hole] = []
        for part in parts:
            pieces = part.split(key) if isinstance(part, str) else [part]
            cut += [each for piece in pieces for each in (_Hole(params[key]), piece)][1:]
        parts = cut
    return parts


def _filled(parts: Sequence[str | _Hole], text: str) -> Iterator[tuple[_Hole, str]]:
    """What fills each hole, where the text can be read in only one way."""
    holes, literals = [], [""]
    for part in parts:
        if isinstance(part, str):
            literals[-1] += part
        else:
            holes.append(part)
            literals.append("")
    first, *between, last = literals if holes else ("", "")
    if not holes or not (text.startswith(first) and text[len(first) :].endswith(last)):
        return
    inner = text[len(first) : len(text) - len(last)]
    # Each literal is placed as early as it can be, and as late. Where both agree, it is fixed.
    earliest = _cut(inner, between)
    latest = _cut(inner[::-1], [each[::-1] for each in reversed(between)])
    if earliest is not None and latest is not None:
        for hole, (start, end), (after, before) in zip(holes, earliest, latest[::-1], strict=True):
            if (start, end) == (len(inner) - before, len(inner) - after):
                yield hole, inner[start:end]


def _cut(text: str, literals: Sequence[str]) -> list[tuple[int, int]] | None:
    """The gaps around the first occurrences of the literals, in their order."""
    gaps, start = [], 0
    for literal in literals:
        if (end := text.find(literal, start)) < 0:
            return None
        gaps.append((start, end))
        start = end + len(literal)
    return [*gaps, (start, len(text))]
