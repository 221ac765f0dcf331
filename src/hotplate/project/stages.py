"""The stages of a hotplate.toml, and the stacks that are deployed to each."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hotplate.check.inputs import OutputRef, Places
from hotplate.errors import UsageError
from hotplate.language.bundle import is_url
from hotplate.language.diagnostics import Span
from hotplate.language.spelling import choices
from hotplate.language.values import Value
from hotplate.project.policy_files import RULE_KEYS, RuleSources, rule_sources
from hotplate.project.sources import absolute
from hotplate.project.toml_file import TABLES, TEXT, TEXTS, Key, SettingError, Shape, TomlFile

if TYPE_CHECKING:
    from hotplate.state.declarations import Declarations

_KEY = re.compile(r"[A-Za-z0-9_-]+")  # of a stage or a stack; a dot would split `STACK.OUTPUT`
_STACK_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,254}")
_TEXT_TABLE = Shape("a table of strings", dict, str)
_STAGE = {
    "sandbox": Shape("true or false", bool),
    "cloud": TEXT,
    "state": TEXT,
    "stacks": TABLES,
    **RULE_KEYS,
}
_DECLARATIONS = {
    "protect": TEXTS,
    "ignore_changes": Shape("a table of lists of strings", dict, list),
    "moved": _TEXT_TABLE,
    "adopt": _TEXT_TABLE,
    "allow_data_loss": _TEXT_TABLE,
}
_STACK = {
    "name": TEXT,
    "template": TEXT,
    "environments": TEXTS,
    "parameters": Shape("a table", dict),
    "inputs": Shape("a table", dict),
    **_DECLARATIONS,
}
_INPUT = {"output": TEXT, "env": TEXT, "file": TEXT}
_INPUT_FORMS = 'Write { output = "STACK.OUTPUT" }, { env = "VARIABLE" } or { file = "PATH" }.'


class StackDefinition(NamedTuple):
    """A stack as one stage has it. The four sources of parameters share no name."""

    key: str  # its name in the file
    name: str  # its name in the state
    template: str  # this and the other files are absolute paths, or URLs
    environments: Sequence[str]
    parameters: Mapping[str, Value]
    reads: Mapping[str, OutputRef]  # by parameter
    variables: Mapping[str, str]  # by parameter
    files: Mapping[str, str]  # by parameter
    declarations: Declarations | None  # `moved` and its like, if it has any
    spans: Mapping[str, Span]  # of each key, and of each entry of a table, as in "moved.data"
    span: Span

    @property
    def places(self) -> Places:
        inputs = (*self.reads, *self.variables, *self.files)
        spans = {name: self.spans[f"parameters.{name}"] for name in self.parameters}
        return Places(self.span, spans | {name: self.spans[f"inputs.{name}"] for name in inputs})


class Stage(NamedTuple):
    """One place to which a project's stacks are deployed."""

    name: str
    sandbox: bool
    cloud: str | None  # an entry of clouds.yaml
    state: str | None  # a URL
    stacks: Mapping[str, StackDefinition]  # by key, in the order of the file
    rules: RuleSources = RuleSources()  # its own, and those of [check]

    def stack(self, key: str) -> StackDefinition:
        if key not in self.stacks:
            advice = choices(key, self.stacks) if self.stacks else "Add one, as in [stacks.app]."
            raise UsageError(f"the stage {self.name} has no stack {key!r}", advice)
        return self.stacks[key]

    def key_of(self, name: str) -> str | None:
        """The key of the stack that has this name in the state, or None if none has."""
        return next((key for key, each in self.stacks.items() if each.name == name), None)


def read_stages(file: TomlFile, shared: RuleSources) -> dict[str, Stage]:
    """The stages of a file whose `stages` and `stacks` are tables of tables. Raises UsageError."""
    for key, table in file.table.get("stacks", {}).items():
        _require_stack(file, ("stacks", key), table)
    stages = file.table.get("stages", {})
    return {
        name: _read_stage(file, name, table)._replace(rules=_rules(file, name, table, shared))
        for name, table in stages.items()
    }


def _rules(file: TomlFile, name: str, table: dict[str, Any], shared: RuleSources) -> RuleSources:
    paths = [each.replace("{stage}", name) for each in table.get("policies", ())]
    own = rule_sources(file, ("stages", name), table | {"policies": paths})
    return RuleSources([*shared.select, *own.select], [*shared.policies, *own.policies])


def _read_stage(file: TomlFile, name: str, table: dict[str, Any]) -> Stage:
    at = ("stages", name)
    _require_key(file, at)
    file.require_table(at, table, _STAGE, f"[stages.{name}]")
    _require_text(file, at, table, "cloud", "state")
    if table.get("sandbox") and "cloud" in table:
        message = f"the stage {name} names both the sandbox and a cloud"
        raise file.error((*at, "cloud"), message, "Keep one of them.")
    shared, own = file.table.get("stacks", {}), table.get("stacks", {})
    for key, overlay in own.items():
        _require_stack(file, (*at, "stacks", key), overlay)
        if key not in shared and "template" not in overlay:
            advice = choices(key, shared) if shared else "Give it a template."
            raise file.error((*at, "stacks", key), f"there is no stack {key!r}", advice)
    stacks = {}
    for key in shared | own:
        layers = {("stacks", key): shared.get(key), (*at, "stacks", key): own.get(key)}
        present = {place: layer for place, layer in layers.items() if layer is not None}
        stacks[key] = _read_stack(file, name, key, present)
    _require_distinct_names(stacks)
    return Stage(name, table.get("sandbox", False), table.get("cloud"), table.get("state"), stacks)


def _require_key(file: TomlFile, at: Key) -> None:
    if not _KEY.fullmatch(str(at[-1])):
        raise file.error(at, f"{at[-1]!r} cannot be a name", "Use letters, digits, `_` and `-`.")


def _require_text(file: TomlFile, at: Key, table: Mapping[str, Any], *keys: str) -> None:
    for key in (each for each in keys if each in table):
        for text in table[key] if isinstance(table[key], list) else [table[key]]:
            if not text.strip() or not text.isprintable():
                raise file.error((*at, key), f"{key} is empty, or holds a control character")


def _require_stack(file: TomlFile, at: Key, table: dict[str, Any]) -> None:
    _require_key(file, at)
    file.require_table(at, table, _STACK, f"[{'.'.join(map(str, at))}]")
    _require_text(file, at, table, "template", "environments")
    for pattern, names in table.get("ignore_changes", {}).items():
        file.require((*at, "ignore_changes", pattern), names, TEXTS)
    for name, source in table.get("inputs", {}).items():
        place = (*at, "inputs", name)
        if isinstance(source, dict):
            file.require_table(place, source, _INPUT, f"the input {name!r}")
        if not isinstance(source, dict) or len(source) != 1:
            raise file.error(place, f"the input {name!r} needs one source", _INPUT_FORMS)
        _require_text(file, place, source, *_INPUT)
        if "output" in source and not all(source["output"].partition(".")):
            raise file.error(place, f"{source['output']!r} is not STACK.OUTPUT", _INPUT_FORMS)
        if name in table.get("parameters", {}):
            raise file.error(place, f"{name!r} is among both the parameters and the inputs")


def _require_distinct_names(stacks: Mapping[str, StackDefinition]) -> None:
    keys: dict[str, str] = {}
    for stack in stacks.values():
        span = stack.spans.get("name", stack.span)
        if not _STACK_NAME.fullmatch(stack.name):
            raise SettingError(
                span,
                f"{stack.name!r} cannot be the name of a stack",
                "A name starts with a letter, and has up to 255 letters, digits, `_`, `.` or `-`.",
            )
        if (other := keys.setdefault(stack.name, stack.key)) != stack.key:
            message = f"the stacks {other} and {stack.key} are both named {stack.name}"
            raise SettingError(span, message, "Give one another name.")


def _read_stack(
    file: TomlFile, stage: str, key: str, layers: Mapping[Key, dict[str, Any]]
) -> StackDefinition:
    def path(text: str) -> str:
        text = text.replace("{stage}", stage)
        return text if is_url(text) else str(absolute(file.path.parent / text))

    table = _overlaid(list(layers.values()))
    if "template" not in table:
        raise file.error(next(iter(layers)), f"the stack {key} needs a template")
    sources: dict[str, dict[str, str]] = {kind: {} for kind in _INPUT}
    for name, source in table["inputs"].items():
        [(kind, text)] = source.items()
        sources[kind][name] = text
    spans = dict(span for at, layer in layers.items() for span in _spans_of(file, at, layer))
    return StackDefinition(
        key,
        table.get("name", f"{stage}-{key}").replace("{stage}", stage),
        path(table["template"]),
        [path(each) for each in table.get("environments", ())],
        _as_json(table["parameters"]),
        {name: OutputRef(*text.split(".", 1)) for name, text in sources["output"].items()},
        sources["env"],
        {name: path(text) for name, text in sources["file"].items()},
        _declarations(table, spans),
        spans,
        file.span(next(iter(layers))),
    )


def _declarations(table: dict[str, Any], spans: Mapping[str, Span]) -> Declarations | None:
    if not (given := {name: table[name] for name in _DECLARATIONS if name in table}):
        return None
    from hotplate.state.declarations import Declarations, validated  # most checks meet none

    places = {
        key: f"{span.file}:{span.line}"
        for key, span in spans.items()
        if key.partition(".")[0] in given
    }
    return validated(Declarations(**given, places=places))


def _overlaid(layers: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The layers as one. Tables are merged entry by entry, and any other value is replaced."""
    merged: dict[str, Any] = {"parameters": {}, "inputs": {}}
    for layer in layers:
        for name in (*layer.get("parameters", ()), *layer.get("inputs", ())):
            merged["parameters"].pop(name, None)
            merged["inputs"].pop(name, None)
        for key, value in layer.items():
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return merged


def _spans_of(file: TomlFile, at: Key, table: dict[str, Any]) -> Iterator[tuple[str, Span]]:
    for key, value in table.items():
        yield key, file.span((*at, key))
        for entry in value if isinstance(value, dict) else ():
            yield f"{key}.{entry}", file.span((*at, key, entry))


def _as_json(value: Any) -> Value:
    """The value with its dates and times as text, which is how a template has them."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
