"""Writes a generated template, and the hotplate.toml that adopts its objects."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from textwrap import indent
from typing import Any, NamedTuple

import yaml

from hotplate.errors import HotplateError, UsageError

TEMPLATE, PROJECT, STACK = "main.yaml", "hotplate.toml", "main"

_FUNCTIONS = ("get_attr", "get_param", "get_resource", "list_join")
# check reads its comments line by line, so it would find one inside a string.
_LOOKS_LIKE_A_COMMENT = re.compile(r"#(?=\s*hotplate:)")


class AdoptingStage(NamedTuple):
    """The one stage of a generated project."""

    name: str
    settings: Mapping[str, str | bool]  # those that name its cloud
    stack_name: str | None  # where it is not the default
    adopt: Mapping[str, str]
    ignore_changes: Mapping[str, Sequence[str]]


def refuse_to_overwrite(folder: Path) -> None:
    for path in (folder / TEMPLATE, folder / PROJECT):
        if path.exists() or path.is_symlink():
            raise UsageError(f"{path} exists", "generate overwrites nothing. Name another folder.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder")


def write_project(folder: Path, template: Mapping[str, Any], stage: AdoptingStage) -> None:
    """Write both files, or neither."""
    texts = {TEMPLATE: template_text(template), PROJECT: "\n".join(_project_lines(stage)) + "\n"}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as undo:
            for name, text in texts.items():
                with (folder / name).open("x", encoding="utf-8", newline="\n") as file:
                    undo.callback((folder / name).unlink)
                    file.write(text)
            undo.pop_all()
    except OSError as error:
        raise HotplateError(f"cannot write to {folder}: {error.strerror}") from None


def template_text(template: Mapping[str, Any]) -> str:
    """The template as YAML, with an empty line between any two resources or parameters."""
    sections = []
    for name, section in template.items():
        if isinstance(section, dict):
            entries = (indent(_yaml({key: entry}), "  ") for key, entry in section.items())
            sections.append(f"{name}:\n" + "\n".join(entries))
        else:
            sections.append(_yaml({name: section}))
    return "\n".join(sections)


class _Dumper(yaml.SafeDumper):
    """Writes as people do: a call on one line, lists indented, and no anchors."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only in double quotes is every character safe, since only there can it be escaped.
        is_tame = text.isprintable() and not _LOOKS_LIKE_A_COMMENT.search(text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_tame else '"')

    def represent_map(self, entries: dict[str, Any]) -> yaml.MappingNode:
        is_call = len(entries) == 1 and next(iter(entries)) in _FUNCTIONS
        return self.represent_mapping("tag:yaml.org,2002:map", entries, flow_style=is_call)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(dict, _Dumper.represent_map)


def _yaml(value: Any) -> str:
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)
    return _LOOKS_LIKE_A_COMMENT.sub(r"\\x23", text)


def _project_lines(stage: AdoptingStage) -> Iterator[str]:
    yield f"[stages.{stage.name}]"
    yield from _assignments(stage.settings)
    yield f"\n[stacks.{STACK}]"
    yield from _assignments({"template": TEMPLATE})
    if stage.ignore_changes:
        yield "\n# The template lacks these, or a part of them. Filling them in replaces nothing."
        yield f"[stacks.{STACK}.ignore_changes]"
        yield from _assignments(stage.ignore_changes)
    if stage.stack_name:
        yield f"\n[stages.{stage.name}.stacks.{STACK}]"
        yield from _assignments({"name": stage.stack_name})
    yield "\n# The first `up` takes these objects over. Any other stage makes a copy of them."
    yield f"[stages.{stage.name}.stacks.{STACK}.adopt]"
    yield from _assignments(stage.adopt)


def _assignments(table: Mapping[str, object]) -> Iterator[str]:
    for key, value in table.items():
        # TOML reads JSON's strings, lists and booleans, except for a bare DEL and surrogate pairs.
        yield f"{key} = " + json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
