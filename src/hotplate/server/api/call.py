"""One authenticated request, as a handler sees it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

from starlette.requests import Request

from hotplate.budget import spend
from hotplate.language.sizing import pay_for_json
from hotplate.language.text import encoding_of
from hotplate.server.api.errors import bad_request
from hotplate.server.config import Config
from hotplate.server.identity import Caller
from hotplate.server.service import Service
from hotplate.state.records import COMPLETE, FAILED, IN_PROGRESS
from hotplate.store.queries import Page
from hotplate.store.store import Store

Json = dict[str, Any]

_LARGEST_NUMBER = 2**31 - 1
_INDENT_COPIES = 4  # two lines for a list or map, first in pieces and then joined


@dataclass
class Call:
    """A request with its caller. Its accessors refuse a value of the wrong form with a 400."""

    service: Service
    caller: Caller
    request: Request
    content: bytes = b""

    @property
    def store(self) -> Store:
        return self.service.store

    @property
    def config(self) -> Config:
        return self.service.config

    @property
    def project(self) -> str | None:
        """The project that every query is confined to. An administrator sees all."""
        return None if self.caller.is_admin else self.caller.project_id

    @property
    def is_guest(self) -> bool:
        """Whether the caller is only a stack-domain user, on a route that admits those."""
        return "reader" not in self.caller.roles

    @property
    def is_reader(self) -> bool:
        """Whether the caller may look and nothing more, and so is shown no secret."""
        return not (self.is_guest or self.caller.is_admin or "member" in self.caller.roles)

    def __getitem__(self, name: str) -> str:
        """A part of the path."""
        return str(self.request.path_params[name])

    # The body.

    def pay_for_body(self) -> None:
        """Count the memory that the body will take, before it is parsed. Raises OverBudgetError."""
        spend(2 * len(self.content))
        text = self.content.decode(encoding_of(self.content), "replace")
        # One character beyond Latin-1 makes Python store a whole string two or four times as wide.
        is_wide = not text.isascii() or "\\u" in text
        spend(len(text) * (4 if is_wide else 1))
        pay_for_json(text)

    @cached_property
    def json(self) -> Any:
        try:
            body = json.loads(self.content, parse_constant=_refuse) if self.content else None
        except (ValueError, RecursionError) as error:
            raise bad_request(f"The body is not valid JSON: {error}") from None
        _pay_for_indentation(body)
        return body

    @property
    def body(self) -> Json:
        if not isinstance(self.json, dict):
            raise bad_request("The body must be a JSON object.")
        return self.json

    def field(self, name: str, *kinds: type, default: Any = None) -> Any:
        """A member of the body. Null counts as absent."""
        if (value := self.body.get(name)) is None:
            return default
        if not isinstance(value, kinds):
            wanted = " or ".join(_KIND_NAMES[kind] for kind in kinds)
            raise bad_request(f"{name} must be {wanted}.")
        return value

    def label(self, name: str, default: str | None = None) -> Any:
        """A member of the body that is stored in the clear."""
        value = self.field(name, str, default=default)
        return value if value is None else storable(name, value)

    # The query.

    def values(self, *names: str) -> list[str]:
        query = self.request.query_params
        return [storable(name, each) for name in names for each in query.getlist(name) if each]

    def value(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def flag(self, name: str, default: bool = False) -> bool:
        return default if (text := self.value(name)) is None else as_flag(name, text)

    def number(self, name: str) -> int | None:
        return None if (text := self.value(name)) is None else as_number(name, text)

    def page(self, sortable: Mapping[str, str]) -> Page:
        """The page that is asked for. `sortable` gives the field for each of Heat's sort keys."""
        direction = self.value("sort_dir")
        if direction not in (None, "asc", "desc"):
            raise bad_request("Unknown sort direction, must be one of: asc, desc", "Invalid")
        # As in Heat, unknown keys are ignored.
        fields = [sortable[key] for key in self.values("sort_keys") if key in sortable]
        descending = direction == "desc" or (direction is None and not fields)
        return Page(fields, descending, self.value("marker"), self.number("limit"))

    # Links.

    @cached_property
    def root_url(self) -> str:
        return (self.config.public_url or str(self.request.base_url)).rstrip("/")

    def url(self, project_id: str, *segments: str) -> str:
        return f"{self.root_url}/v1/{'/'.join(map(segment, (project_id, *segments)))}"

    def next_page(self, marker: str) -> str:
        kept = [each for each in self.request.query_params.multi_items() if each[0] != "marker"]
        path = quote(self.request.scope["path"])
        return f"{self.root_url}{path}?{urlencode([*kept, ('marker', marker)])}"


_KIND_NAMES = {str: "text", dict: "an object", list: "a list", int: "a number", bool: "a boolean"}


def segment(text: str) -> str:
    return quote(text, safe="", errors="replace")


def storable(name: str, text: str) -> str:
    """The text, if a database can hold it: no NUL, and no half of a surrogate pair."""
    if "\0" in text or not (text.isascii() or text.encode(errors="ignore").decode() == text):
        raise bad_request(f"{name} holds a character that is not allowed.")
    return text


def states(actions: Sequence[str], given: Sequence[str]) -> tuple[list[str], list[str]]:
    """The actions and statuses to keep. A status may come with an action: `CREATE_FAILED`."""
    actions, statuses = list(actions), []
    for text in given:
        status = next((s for s in (COMPLETE, FAILED, IN_PROGRESS) if text.endswith(s)), text)
        statuses.append(status)
        if action := text.removesuffix(status).removesuffix("_"):
            actions.append(action)
    return actions, statuses


def as_flag(name: str, value: Any) -> bool:
    if (text := str(value).lower()) not in ("true", "false"):
        raise bad_request(
            f'Unrecognized value "{value}" for "{name}", acceptable values are: true, false.'
        )
    return text == "true"


def as_number(name: str, value: Any) -> int:
    text = str(value)
    if not (text.isascii() and text.isdecimal() and len(text) < 20):
        raise bad_request(f"Only an integer that is not negative is acceptable by '{name}'.")
    return min(int(text), _LARGEST_NUMBER)


def _pay_for_indentation(body: Any) -> None:
    """Count the memory of a template once it is written out, a line to a value, indented."""
    level, depth = [body], 0
    while level:
        spend(len(level) * depth * _INDENT_COPIES)
        containers = (each for each in level if isinstance(each, dict | list))
        level = [
            v for each in containers for v in (each.values() if isinstance(each, dict) else each)
        ]
        depth += 1


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")
