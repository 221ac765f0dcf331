"""Each use case, once. The front ends parse their input, call this, and present the result.

The use cases are in the modules. The names here are all that a front end sees of the engine. They
load on first use, so that a command which only reads the store does without the engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from hotplate.app.workspace import CloudChoice, Target, Workspace

if TYPE_CHECKING:
    from hotplate.engine.engine import Engine, Watchers
    from hotplate.engine.preparing.identity import check_cloud, new_stack
    from hotplate.engine.preparing.prepared import PreparedOperation, RefusedError, Request
    from hotplate.engine.reading.drift import Drift
    from hotplate.engine.reading.outputs import known_outputs, recorded_root
    from hotplate.engine.reading.reader import StateReader, load_state
    from hotplate.engine.reading.secrets import StackSecrets
    from hotplate.engine.run import CANCELLATIONS, Outcome
    from hotplate.engine.runtime.cancellation import Stop
    from hotplate.engine.runtime.handover import Handover
    from hotplate.engine.runtime.journal import Listener
    from hotplate.engine.signaling.endpoint import SignalEndpoint, StackUsers

__all__ = [
    "CANCELLATIONS", "CloudChoice", "Drift", "Engine", "Handover", "Listener", "Outcome",
    "PreparedOperation", "RefusedError", "Request", "SignalEndpoint", "StackSecrets", "StackUsers",
    "StateReader", "Stop", "Target", "Watchers", "Workspace", "check_cloud", "known_outputs",
    "load_state", "new_stack", "recorded_root",
]  # fmt: skip

_HOMES = {  # in `hotplate.engine`
    "Engine": "engine",
    "Watchers": "engine",
    "PreparedOperation": "preparing.prepared",
    "RefusedError": "preparing.prepared",
    "Request": "preparing.prepared",
    "check_cloud": "preparing.identity",
    "new_stack": "preparing.identity",
    "Drift": "reading.drift",
    "known_outputs": "reading.outputs",
    "recorded_root": "reading.outputs",
    "StateReader": "reading.reader",
    "load_state": "reading.reader",
    "StackSecrets": "reading.secrets",
    "CANCELLATIONS": "run",
    "Outcome": "run",
    "Stop": "runtime.cancellation",
    "Handover": "runtime.handover",
    "Listener": "runtime.journal",
    "SignalEndpoint": "signaling.endpoint",
    "StackUsers": "signaling.endpoint",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"hotplate.engine.{_HOMES[name]}"), name)
