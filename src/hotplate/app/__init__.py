"""Each use case, once. The front ends parse their input, call this, and present the result.

The use cases are in the modules. The names here are all that a front end sees of the engine.
"""

from hotplate.app.workspace import CloudChoice, Target, Workspace
from hotplate.engine.engine import Engine, Watchers
from hotplate.engine.preparing.prepared import PreparedOperation, RefusedError, Request
from hotplate.engine.preparing.preparer import check_cloud, new_stack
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
