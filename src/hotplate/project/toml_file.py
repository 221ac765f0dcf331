"""A TOML file of settings, whose mistakes are reported with their lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from hotplate.errors import UsageError
from hotplate.language.diagnostics import Span, TemplateError
from hotplate.language.spelling import choices
from hotplate.language.text import decode

Key = tuple[str | int, ...]  # the names and indexes that lead to a value


class Shape(NamedTuple):
    """What a setting's value must be."""

    wanted: str  # in words, as in "a list of strings"
    kind: type
    members: type | tuple[type, ...] = object  # of a list or a table


TEXT = Shape("a string", str)
TEXTS = Shape("a list of strings", list, str)
TABLES = Shape("a table of tables", dict, dict)


class SettingError(UsageError):
    """A mistake at one line of a file of settings."""

    def __init__(self, span: Span, problem: str, advice: str = "") -> None:
        super().__init__(f"{span.file}:{span.line}: {problem}", advice)
        self.span, self.problem = span, problem


class TomlFile:
    """The parsed file. Raises UsageError if it cannot be read."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` stands in for what is on disk, as an editor's unsaved one does."""
        import tomllib  # slow to load, and most checks meet no settings

        self.path = path
        try:
            self._text = decode(str(path), path.read_bytes()) if text is None else text
            self.table: dict[str, Any] = tomllib.loads(self._text)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except TemplateError as error:
            raise UsageError(error.message, error.advice) from None
        except RecursionError:
            raise UsageError(f"{path} is nested too deeply") from None
        except ValueError as error:
            raise UsageError(f"{path} is not valid TOML: {error}") from None

    def require(self, key: Key, value: Any, shape: Shape) -> None:
        """Raise UsageError unless the value at a key has a shape."""
        members = value.values() if isinstance(value, dict) else value
        fits = type(value) is shape.kind  # not isinstance, for which true is a number
        if fits and isinstance(value, list | dict):
            fits = all(isinstance(each, shape.members) for each in members)
        if not fits:
            raise self.error(key, f"{key[-1]} must be {shape.wanted}")

    def require_table(
        self, key: Key, table: Mapping[str, Any], shapes: Mapping[str, Shape], what: str
    ) -> None:
        """Raise UsageError unless each entry of the table at a key is known, and has its shape."""
        for name, value in table.items():
            if name not in shapes:
                raise self.error((*key, name), f"{what} has no key {name!r}", choices(name, shapes))
            self.require((*key, name), value, shapes[name])

    def error(self, key: Key, message: str, advice: str = "") -> SettingError:
        """The refusal of what stands at a key."""
        return SettingError(self.span(key), message, advice)

    def place(self, key: Key) -> str:
        """The file and the line of the statement that sets a key."""
        return f"{self.path}:{self.span(key).line}"

    def span(self, key: Key) -> Span:
        """The first line of the statement that sets a key, or that opens the nearest table."""
        while key and key not in self._spans:
            key = key[:-1]
        return self._spans.get(key, Span(str(self.path)))

    @cached_property
    def _spans(self) -> dict[Key, Span]:
        spans: dict[Key, Span] = {}
        table: Key = ()
        last_indexes: dict[Key, int] = {}  # of the lists of tables
        for number, line, parsed in _statements(self._text):
            if line.lstrip().startswith("["):
                table = _table_opened(parsed, last_indexes)
                keys = [table[:length] for length in range(1, len(table) + 1)]
            else:
                keys = list(_keys_in(parsed, table))
            indent = len(line) - len(line.lstrip())
            span = Span(str(self.path), number, indent + 1, number, len(line.rstrip()) + 1)
            for key in keys:
                spans.setdefault(key, span)
        return spans


def _statements(text: str) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each statement's line number, first line and value. tomllib itself keeps no places."""
    import tomllib

    lines, start = text.split("\n"), 0
    for end in range(1, len(lines) + 1):
        try:
            parsed = tomllib.loads("\n".join([*lines[start:end], ""]))
        except tomllib.TOMLDecodeError:
            continue  # the statement goes on
        yield start + 1, lines[start], parsed
        start = end


def _table_opened(header: Any, last_indexes: dict[Key, int]) -> Key:
    """The key of the table that a parsed `[header]` or `[[header]]` opens."""
    key: Key = ()
    while header:
        [(name, header)] = header.items()
        key = (*key, name)
        if isinstance(header, list):
            last_indexes[key] = last_indexes.get(key, -1) + 1
            header = None
        if key in last_indexes:
            key = (*key, last_indexes[key])
    return key


def _keys_in(value: Any, within: Key) -> Iterator[Key]:
    for name, member in value.items() if isinstance(value, dict) else ():
        yield (*within, name)
        yield from _keys_in(member, (*within, name))
