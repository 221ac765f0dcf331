"""Does the work on a large value once, however many resources are given it.

Nobody changes a value in place, so a result stays true for as long as the value lives. Results are
remembered only inside `remembering`, so that no value outlives its plan or operation.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

LARGE_BYTES = 4096
ITEM_BYTES = 16  # what each item of a list or a map counts, besides its text
MANY = LARGE_BYTES // ITEM_BYTES  # so many items are large, whatever they are

_MOST_REMEMBERED = 256  # of each function
# By the arguments' keys, the arguments and the result. Holding an argument keeps its id.
_Results = OrderedDict[tuple[int | str, ...], tuple[object, Any]]
_remembered: ContextVar[defaultdict[object, _Results] | None] = ContextVar("results", default=None)


def is_large(value: object) -> bool:
    """Whether the value takes `LARGE_BYTES` or more. It looks at no more of it than that."""
    if isinstance(value, str):
        return len(value) >= LARGE_BYTES
    size, pending = 0, [value]
    for each in pending:
        if isinstance(each, str):
            size += len(each)
        elif isinstance(each, (list, dict)) or type(each) is tuple:
            size += len(each) * ITEM_BYTES
            if size >= LARGE_BYTES:
                return True
            pending += each.values() if isinstance(each, dict) else each
    return size >= LARGE_BYTES


@contextmanager
def remembering() -> Iterator[None]:
    """Around work in which `once_if_large` takes effect. An inner block joins the outer one."""
    outer = _remembered.get()
    token = _remembered.set(defaultdict(OrderedDict) if outer is None else outer)
    try:
        yield
    finally:
        _remembered.reset(token)


def once_if_large(function: Callable[[*Arguments], T]) -> Callable[[*Arguments], T]:
    """Have a function give its earlier result for the same arguments, if those are large.

    Text is the same if it is equal. Anything else must be the very same object.
    """

    @wraps(function)
    def remembered(*arguments: *Arguments) -> T:
        if (functions := _remembered.get()) is None or not is_large(arguments):
            return function(*arguments)
        results = functions[function]
        key = tuple(each if isinstance(each, str) else id(each) for each in arguments)
        entry = results[key] = results.get(key) or (arguments, function(*arguments))
        results.move_to_end(key)
        if len(results) > _MOST_REMEMBERED:
            results.popitem(last=False)
        result: T = entry[1]
        return result

    return remembered


@once_if_large
def interned(text: str) -> str:
    """The one copy of a large text that several resources compute."""
    return text
