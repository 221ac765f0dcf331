"""A TOML file of settings, whose mistakes are reported with their lines."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from hotplate.errors import UsageError
from hotplate.language.diagnostics import TemplateError
from hotplate.language.text import decode

Key = tuple[str | int, ...]  # the names and indexes that lead to a value


class TomlFile:
    """The parsed file. Raises UsageError if it cannot be read."""

    def __init__(self, path: Path) -> None:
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

    def error(self, key: Key, message: str, advice: str = "") -> UsageError:
        """The refusal of what stands at a key."""
        return UsageError(f"{self.place(key)}: {message}", advice)

    def place(self, key: Key) -> str:
        """The file and the line of the statement that sets a key."""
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
