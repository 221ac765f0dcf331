"""A simulated cloud in one SQLite file, for rehearsal and tests."""

from hotplate.sandbox.transport import Sandbox, SandboxObject, open_sandbox

__all__ = ["Sandbox", "SandboxObject", "open_sandbox"]
