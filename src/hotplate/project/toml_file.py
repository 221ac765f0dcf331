"""A TOML file of settings, whose mistakes are reported with their lines."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from hotplate.errors import UsageError
from hotplate.language.diagnostics import TemplateError
from hotplate.language.text import decode

Key = tuple[str | int, ...]  # the names and indexes that lead to a value


class Shape(NamedTuple):
    """What a setting's value must be."""

    wanted: str  # in words, as in "a list of strings"
    kind: type
    members: type | tuple[type, ...] = object  # of a list or a table


class TomlFile:
    """The parsed file. Raises UsageError if it cannot be read."""

    def __init__(self, path: Path) -> None:
        import tomllib  # slow to load, and most checks meet no settings

        self.path = path
        try:
            self._text = decode(str(path), path.read_bytes())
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

    def error(self, key: Key, message: str, advice: str = "") -> UsageError:
        """The refusal of what stands at a key."""
        return UsageError(f"{self.place(key)}: {message}", advice)

    def place(self, key: Key) -> str:
        """The file and the line of the statement that sets a key."""
        import tomllib

        # tomllib keeps no places, so this finds the longest start of the file that lacks the key.
        lines, before = self._text.split("\n"), 0
        for count in range(1, len(lines) + 1):
            try:
                value: Any = tomllib.loads("\n".join(lines[:count]))
                for step in key:
                    value = value[step]
            except tomllib.TOMLDecodeError:
                continue  # it ends inside a statement
            except LookupError:
                before = count
            else:
                break
        return f"{self.path}:{before + 1}"
