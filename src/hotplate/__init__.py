"""Check, plan and deploy OpenStack Heat templates.

What this module exports is the public API, which docs/library.md describes. Every other module
may change. The names load on first use, since each run of the command imports this file.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hotplate.errors import DataLossError, HotplateError
    from hotplate.library.client import Hotplate
    from hotplate.library.results import (
        Change,
        CheckError,
        Finding,
        OperationError,
        Resource,
        Stack,
    )
    from hotplate.store.store import StalePlanError

__all__ = [
    "Change",
    "CheckError",
    "DataLossError",
    "Finding",
    "Hotplate",
    "HotplateError",
    "OperationError",
    "Resource",
    "Stack",
    "StalePlanError",
]

_HOMES = {
    "Hotplate": "library.client",
    "HotplateError": "errors",
    "DataLossError": "errors",
    "StalePlanError": "store.store",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'library.results')}"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
