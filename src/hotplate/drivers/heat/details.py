"""The body of a signal."""

from __future__ import annotations

import json
from typing import NoReturn

from hotplate.drivers.guests import SignalError
from hotplate.language.values import Value

_DEEPEST = 100


def parse_details(text: bytes | str) -> Value:
    """An empty signal has no details."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    try:
        return json.loads(text, parse_constant=refuse) if text.strip() else None
    except RecursionError:
        raise SignalError("the signal is nested too deeply") from None
    except ValueError as error:
        raise SignalError(f"the signal is not JSON: {error}") from None


def check_depth(details: Value) -> None:
    level = [details]
    for _ in range(_DEEPEST):
        maps = (each.values() for each in level if isinstance(each, dict))
        lists = (each for each in level if isinstance(each, list))
        if not (level := [item for each in (*maps, *lists) for item in each]):
            return
    raise SignalError("the signal is nested too deeply")
