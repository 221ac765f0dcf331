"""Runs yaql within the limits, on any thread."""

from __future__ import annotations

import collections.abc  # yaql uses it without importing it
import threading
from copy import copy
from datetime import datetime
from functools import cache, lru_cache
from itertools import count
from string import Formatter
from typing import Any

import yaql
from yaql.language import contexts, conventions, exceptions, expressions, specs, utils

from hotplate.budget import OverBudgetError, counted, spend
from hotplate.language.document import key_text
from hotplate.language.values import NODE_BYTES, Value
from hotplate.language.yaql_guards import NUMBER_BITS, budget, guarded
from hotplate.limits import Limits

_BYTES_PER_CHARACTER = 300  # of an expression, once it is parsed
_LONGEST_REMEMBERED = 1000
_lock = threading.Lock()  # ply builds an engine through globals


class Failed(Exception):
    pass


class NotKnown(Exception):
    """The data raises this to end a run that has come to a value which is not known yet."""


class Exceeded(Exception):
    def __init__(self, what: str, limit: str) -> None:
        self.what = what
        self.limit = limit


class _TimedContext(contexts.Context):  # type: ignore[misc]
    """Every operator and call looks its function up, so that is where the clock is read."""

    def collect_functions(self, *args: Any, **kwargs: Any) -> Any:
        budget.seconds_left()
        return super().collect_functions(*args, **kwargs)

    def register_function(self, spec: Any, *args: Any, **kwargs: Any) -> None:
        exclusive = kwargs.pop("exclusive", False)
        if not isinstance(spec, specs.FunctionDefinition):
            spec = specs.get_function_definition(spec, *args, convention=self.convention, **kwargs)
            spec.payload = guarded(spec.payload)
        super().register_function(spec, exclusive=exclusive)


@cache
def _engine(items: int, memory: int) -> Any:
    options = {
        "yaql.limitIterators": items,
        "yaql.memoryQuota": memory,
        "yaql.convertOutputData": False,  # `_plain` does that, within the limits
    }
    with _lock:
        return yaql.YaqlFactory().create(options)


@cache
def _library() -> Any:
    context = _TimedContext(convention=conventions.CamelCaseConvention())
    library = yaql.create_context(context=context)
    library.register_function(_format, name="format", method=True, function=True)
    return library


def _format(text: str, *values: Any) -> str:
    """TripleO needs it. yaql 3 dropped its own, whose fields could reach into Python's objects."""
    pieces, unnumbered = [], count()
    for literal, field, style, conversion in Formatter().parse(text):
        pieces.append(literal)
        if field is not None:
            if style or conversion or not (field == "" or field.isdecimal()):
                raise ValueError("format takes only {} and {0}, {1} and so on")
            pieces.append(str(values[int(field) if field else next(unnumbered)]))
            budget.spend(len(pieces[-1]))
    return "".join(pieces)


def parse(text: str, limits: Limits) -> Any:
    spend(len(text) * _BYTES_PER_CHARACTER, once_for=("yaql", text))
    return (_parse if len(text) > _LONGEST_REMEMBERED else _remembered)(text, limits)


def _parse(text: str, limits: Limits) -> Any:
    engine = _engine(limits.yaql_items, limits.value_bytes)
    # An engine's lexer and parser hold state. Behind a lock, one long text would stall all threads.
    lexer, parser = engine.lexer.clone(), copy(engine.parser)
    next_token = lexer.token

    def timed_token() -> Any:
        budget.seconds_left()  # the time to parse a list grows with the square of its length
        return next_token()

    lexer.token = timed_token
    budget.start(limits)
    try:
        tree = parser.parse(text, lexer=lexer)
    except TimeoutError:
        raise Exceeded("takes too long", "yaql_seconds") from None
    except (exceptions.YaqlException, ValueError) as error:
        raise Failed(error) from None
    return expressions.Statement(tree, engine)


_remembered = lru_cache(maxsize=1024)(_parse)


def run(statement: Any, data: Value, limits: Limits) -> Value:
    """The result of a template's expression, which sees its data as `$.data`."""
    return run_on(statement, utils.convert_input_data({"data": data}), limits)


def run_on(statement: Any, root: Any, limits: Limits) -> Value:
    """The result with `root` as `$`. Its maps and lists must be immutable, as yaql's own are."""
    context = _library().create_child_context()
    context["$"] = root
    budget.start(limits)
    try:
        return _plain(statement.evaluate(context=context), limits.yaql_items)
    except (OverBudgetError, NotKnown):
        raise
    except TimeoutError:
        raise Exceeded("takes too long", "yaql_seconds") from None
    except exceptions.CollectionTooLargeException:
        raise Exceeded("handles too many items", "yaql_items") from None
    except (exceptions.MemoryQuotaExceededException, MemoryError):
        raise Exceeded("would make too large a value", "value_bytes") from None
    except KeyError as error:
        raise Failed(f"a map with no key {error}"[:200]) from None
    except Exception as error:  # yaql lets Python's own errors through, of every class
        raise Failed(str(error)[:200] or type(error).__name__) from None


def _plain(value: Any, most_items: int) -> Value:
    """A result as JSON would carry it."""
    budget.spend(NODE_BYTES + (len(value) if isinstance(value, str) else 0))
    if isinstance(value, int) and value.bit_length() > NUMBER_BITS:
        raise ValueError("the number has too many digits")
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, collections.abc.Mapping):
        return counted(
            {
                key_text(_plain(key, most_items)): _plain(item, most_items)
                for key, item in value.items()
            }
        )
    if isinstance(value, collections.abc.Iterable):
        budget.seconds_left()
        items = counted(
            [_plain(item, most_items) for item in utils.limit_iterable(value, most_items)]
        )
        # A set comes in one order, so that plans are stable.
        return sorted(items, key=repr) if isinstance(value, (set, frozenset)) else items
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%f")
    return str(value)
