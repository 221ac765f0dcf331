"""The log: a line for each record, with the id of the request that caused it."""

from __future__ import annotations

import json
import logging
import sys
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType
from typing import Any

from hotplate.errors import HotplateError
from hotplate.server.config import Config

_context = ContextVar[Mapping[str, Any]]("log context", default=MappingProxyType({}))


def bind(**fields: Any) -> None:
    """Add fields to all that this task or thread logs from now on."""
    _context.set({**_context.get(), **fields})


def begin(**fields: Any) -> None:
    """Start the fields of a new request or job, dropping any earlier ones."""
    _context.set(fields)


def request_id() -> str | None:
    return _context.get().get("request_id")


def facts(**fields: Any) -> dict[str, Any]:
    """The `extra` of one record."""
    return {"facts": fields}


def configure(config: Config) -> None:
    as_text = config.log_format == "text" or (config.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
    level = logging.getLevelNamesMapping()[config.log_level.upper()]
    # Below warnings, libraries log URLs, headers and bodies.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("hotplate").setLevel(level)
    logging.getLogger("psycopg").setLevel(logging.ERROR)  # it repeats what we say of an outage
    logging.captureWarnings(True)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record), default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        time, level, _, message = map(fields.pop, ("time", "level", "logger", "message"))
        frames = fields.pop("traceback", "")
        pairs = (f"{name}={json.dumps(value, default=str)}" for name, value in fields.items())
        line = " ".join([time, level.upper(), json.dumps(message)[1:-1], *pairs])
        return f"{line}\n{frames}".rstrip()


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.getMessage().strip(),
        **_context.get(),
        **getattr(record, "facts", {}),
    }
    if record.exc_info and (error := record.exc_info[1]) is not None:
        # The words of an unexpected error may quote any value, a secret too.
        fields["error"] = type(error).__name__
        fields["cause"] = error.message if isinstance(error, HotplateError) else None
        fields["traceback"] = "".join(traceback.format_tb(error.__traceback__))
    return {name: value for name, value in fields.items() if value is not None}
