"""Bounds the yaql functions that can spend all time or memory in one call into C.

yaql weighs a result only after it is made, and nothing can interrupt such a call. A guard
raises TimeoutError or MemoryError beforehand.
"""

from __future__ import annotations

import re
import sys
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from hotplate.budget import counted, spend
from hotplate.language.patterns import compile_pattern
from hotplate.limits import Limits

NUMBER_BITS = 10_000
_SMALL_BYTES = 1024

Function = Callable[..., Any]


class _Budget(threading.local):
    """What the expression that runs on this thread may still spend.

    Time is this thread's CPU time, so that a busy machine refuses no sound template.
    """

    def start(self, limits: Limits) -> None:
        self.deadline = time.thread_time() + limits.yaql_seconds
        self.bytes = limits.value_bytes

    def seconds_left(self) -> float:
        spend()
        left = self.deadline - time.thread_time()
        if left <= 0:
            raise TimeoutError
        return left

    def hold(self, size: int) -> None:
        if size > self.bytes:
            raise MemoryError

    def spend(self, size: int) -> None:
        self.hold(size)
        self.bytes -= size


budget = _Budget()


class _TimedPattern:
    def __init__(self, pattern: re.Pattern[str]) -> None:
        flags = pattern.flags & (re.IGNORECASE | re.MULTILINE | re.DOTALL)
        self._compiled = compile_pattern(pattern.pattern, flags)

    def __getattr__(self, method: str) -> Function:
        return partial(getattr(self._compiled, method), timeout=budget.seconds_left())

    def sub(self, replacement: Any, text: str, count: int) -> Any:
        size = len(text)

        def counted(match: Any) -> Any:
            nonlocal size
            new = replacement(match) if callable(replacement) else match.expand(replacement)
            size += len(new or "") - len(match[0])
            budget.hold(size)
            return new

        return self._compiled.sub(counted, text, count, timeout=budget.seconds_left())


def _with_timed_patterns(function: Function, *args: Any, **kwargs: Any) -> Any:
    timed = (_TimedPattern(each) if isinstance(each, re.Pattern) else each for each in args)
    return function(*timed, **kwargs)


def _matches(_: Function, text: str, pattern: str) -> bool:
    return _TimedPattern(re.compile(pattern)).search(text) is not None


def _bits(number: Any) -> int:
    return number.bit_length() if isinstance(number, int) else 0


def _arithmetic(result_bits: Function) -> Function:
    def guard(function: Function, *args: Any, **kwargs: Any) -> Any:
        if result_bits(*args, *kwargs.values()) > NUMBER_BITS:
            raise ValueError("the number has too many digits")
        return function(*args, **kwargs)

    return guard


def _replace(function: Function, text: str, old: str, new: str, count: int = -1) -> Any:
    times = text.count(old) if count < 0 else min(count, text.count(old))
    budget.hold(len(text) + times * (len(new) - len(old)))
    return function(text, old, new, count)


def _replace_each(
    _: Function, text: str, as_text: Function, replacements: Any, count: int = -1
) -> str:
    for old, new in replacements.items():
        text = _replace(str.replace, text, as_text(old), as_text(new), count)
    return text


def _join(items: Iterable[Any], separator: str, as_text: Function) -> str:
    texts = []
    size = 0
    for item in items:
        texts.append(as_text(item))
        size += len(texts[-1]) + len(separator)
        budget.hold(size)
    return separator.join(texts)


_GUARDS: dict[str, Function] = {
    "regex.matches_": _matches,
    "regex.matches_operator_string": _matches,
    "regex.not_matches_operator_string": lambda *args: not _matches(*args),
    "regex.is_regex": lambda function, value: function(value),
    "math.pow_": _arithmetic(lambda a, b, c=None: 0 if c else max(_bits(a) - 1, 0) * b),
    "math.shift_bits_left": _arithmetic(lambda value, shift: _bits(value) + shift),
    "math.multiplication": _arithmetic(lambda left, right: _bits(left) + _bits(right)),
    "math.round_": _arithmetic(lambda _, ndigits=0: -ndigits),
    "strings.replace": _replace,
    "strings.replace_with_dict": _replace_each,
    "strings.join": lambda _, items, separator, as_text: _join(items, separator, as_text),
    "strings.join_": lambda _, separator, items, as_text: _join(items, separator, as_text),
}


def guarded(function: Function) -> Function:
    module = getattr(function, "__module__", "").removeprefix("yaql.standard_library.")
    guard = _GUARDS.get(f"{module}.{getattr(function, '__name__', '')}")
    if guard is None and module == "regex":
        guard = _with_timed_patterns
    if guard is not None:
        function = partial(guard, function)
    # yaql weighs each result alone, however many are kept. Those of `system` are never new.
    return function if module == "system" else partial(_counting, function)


def _counting(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return counted(result) if sys.getsizeof(result) > _SMALL_BYTES else result
