"""What a user must agree to before an operation starts, and what no agreement can allow."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hotplate.address import Address
from hotplate.drivers.base import Loss
from hotplate.engine.preparing.prepared import (
    FATES,
    LISTED,
    PreparedOperation,
    RefusedError,
    check_protection,
    listing,
    protection_obstacles,
)
from hotplate.engine.preparing.preparer import check_owned
from hotplate.errors import ConflictError, DataLossError
from hotplate.patterns import covers, covers_snapshot
from hotplate.plan.changes import Change, Obstacle
from hotplate.state.options import Approval
from hotplate.state.records import DELETE
from hotplate.tree.groups import GROUP_KINDS


class Need(NamedTuple):
    """A loss that a plain yes does not cover."""

    subject: str  # an address, or a snapshot
    reason: str
    pattern: str  # the one to suggest


def approved(prepared: PreparedOperation, allow_data_loss: Sequence[str] = ()) -> PreparedOperation:
    """The prepared operation, bound to destroy nothing that its plan does not show.

    This is what `--yes` gives. It raises if the plan is sure to fail, or needs more than that.
    """
    refuse_if_doomed(prepared)
    if missing := needs(prepared, allow_data_loss):
        raise data_loss_error(missing)
    plan = prepared.plan
    approval = Approval(
        sorted(plan.destroys),
        sorted({each.id for change in plan.changes for each in change.casualties}),
        [each.id for each in plan.snapshots],
    )
    return prepared._replace(options=prepared.options.evolve(approval=approval))


def refuse_if_doomed(prepared: PreparedOperation) -> None:
    """Raise if the operation is sure to fail."""
    check_protection(prepared)
    if found := prepared.plan.obstacles:
        message = listing([each.message for each in found])
        raise ConflictError(message, f"Nothing was changed. {found[0].advice}".rstrip())
    if prepared.program and is_refused(prepared):
        raise RefusedError(prepared.warnings, prepared.program)


def is_doomed(prepared: PreparedOperation) -> bool:
    """Whether the operation is sure to fail."""
    return is_refused(prepared) or bool(obstacles(prepared))


def is_refused(prepared: PreparedOperation) -> bool:
    """Whether a line of the templates asks for a change that is sure to be refused."""
    return any(each.severity == "error" for each in prepared.warnings)


def obstacles(prepared: PreparedOperation) -> list[Obstacle]:
    """The other reasons why the operation is sure to fail."""
    found = [*protection_obstacles(prepared), *prepared.plan.obstacles]
    try:
        check_owned(prepared.stack)
    except ConflictError as refusal:
        found.append(Obstacle(refusal.message, refusal.advice))
    return found


def needs(prepared: PreparedOperation, allow_data_loss: Sequence[str] = ()) -> list[Need]:
    """The losses that neither a plain yes nor one of these patterns covers."""
    plan, found = prepared.plan, []
    groups = {change.address for change in plan.changes if change.canonical_type in GROUP_KINDS}
    for change in plan.changes:
        reason = _why_yes_is_not_enough(prepared, change)
        if reason and not any(covers(pattern, change.address) for pattern in allow_data_loss):
            found.append(Need(str(change.address), reason, _for_all_members(change, groups)))
    for address in plan.skipped:
        # No data of its own is at stake, so only its exact address says that this is understood.
        if str(address) not in allow_data_loss:
            reason = "may not be deleted in full without the encryption key"
            found.append(Need(str(address), reason, str(address)))
    for snapshot in plan.snapshots if prepared.action == DELETE else ():
        if not any(covers_snapshot(each, snapshot.id, snapshot.name) for each in allow_data_loss):
            reason = "would be deleted, with its images and backups"
            found.append(Need(snapshot.address, reason, snapshot.address))
    return found


def _why_yes_is_not_enough(prepared: PreparedOperation, change: Change) -> str:
    if change.serial is None or change.nests or change.protected or change.allowed:
        return ""
    fate = f"{'would' if change.certain else 'may'} be {FATES[change.action]}"
    if change.from_fallback:
        return f"{fate}, because a parameter falls back to its default"
    if change.loss is Loss.STORED and change.serial not in prepared.asked_for:
        return f"{fate}, with its stored data"
    return ""


def _for_all_members(change: Change, groups: set[Address]) -> str:
    names = enumerate(change.address)
    return "/".join("*" if change.address[:depth] in groups else name for depth, name in names)


def allowing_options(missing: Sequence[Need]) -> str:
    """The options that would allow these losses, as a shell takes them."""
    few = len(missing) <= LISTED
    patterns = dict.fromkeys(each.subject if few else each.pattern for each in missing)
    return shlex.join(_option_words(list(patterns)))


def _option_words(patterns: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        yield from ("--allow-data-loss", pattern)


def data_loss_error(missing: Sequence[Need]) -> DataLossError:
    return DataLossError(
        listing([f"{each.subject} {each.reason}" for each in missing]),
        f"Nothing was changed. If you mean that, add: {allowing_options(missing)}",
    )
