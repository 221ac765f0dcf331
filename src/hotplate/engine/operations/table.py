"""Which function carries out each kind of operation."""

from collections.abc import Awaitable, Callable, Mapping

from hotplate.engine.context import OperationContext
from hotplate.engine.operations import adopt, converge, delete, lifecycle, snapshot
from hotplate.state.records import Action

OPERATIONS: Mapping[Action, Callable[[OperationContext], Awaitable[None]]] = {
    "CREATE": converge.converge,
    "UPDATE": converge.converge,
    "ROLLBACK": converge.converge,
    "RESTORE": converge.converge,
    "ADOPT": adopt.adopt,
    "DELETE": delete.delete_stack,
    "SUSPEND": lifecycle.suspend,
    "RESUME": lifecycle.resume,
    "CHECK": lifecycle.check,
    "SNAPSHOT": snapshot.take_snapshot,
    "DELETE_SNAPSHOT": snapshot.delete_snapshot,
}
