"""A plan as JSON, and as a tree of text in which the alike members of a group are folded."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from hotplate.address import ROOT, Address
from hotplate.app import PreparedOperation
from hotplate.app.approval import allowing_options, needs, obstacles
from hotplate.app.review import Review, has_changes
from hotplate.catalog import resource_type
from hotplate.catalog.identifiers import NOVA_SERVERS
from hotplate.cli.differences import change_lines, clipped, inline, known, value_line
from hotplate.cli.terminal import counted, paint, plain
from hotplate.drivers.base import Loss
from hotplate.plan.capacity import QuotaUse
from hotplate.plan.causes import causes, verb_of
from hotplate.plan.changes import SAFEGUARDS, Change, Declared, Difference
from hotplate.state.records import CREATE, UPDATE, Snapshot
from hotplate.timestamps import timestamp
from hotplate.tree.groups import GROUP_KINDS

_LOOKS = {
    "create": ("+", "green"),
    "adopt": ("+", "cyan"),
    "update": ("~", "yellow"),
    "rebuild": ("!", "magenta"),
    "replace": ("!", "magenta"),
    "delete": ("-", "red"),
    "forget": ("-", "cyan"),
}
_MOVES = {
    ("create", True): "will join",
    ("delete", True): "will leave",
    ("delete", False): "may leave",
}
_LOSSES_LISTED = 30
_CASUALTIES_LISTED = 10
_FEWEST_FOLDED = 3
_LONGEST_LABEL = 30


class Entry(NamedTuple):
    change: Change  # the first of those that it stands for
    label: str  # the address, as in `web/{0..9}/port`
    copies: int
    folded: int  # how many members are folded at this very level
    members: Sequence[Change]  # those that change, if it is a group


class PlanText(NamedTuple):
    """The lines of a plan, by section."""

    changes: Sequence[str]
    remarks: Sequence[str]
    losses: Sequence[str]
    hints: Sequence[str]
    summary: Sequence[str]  # the last one counts the changes


@dataclass(slots=True)
class _Branch:
    change: Change
    children: dict[str, list[_Branch]] = field(default_factory=dict)

    @property
    def below(self) -> list[_Branch]:
        return [each for slot in self.children.values() for each in slot]

    def shape(self) -> Hashable:
        """All but the values, which often hold a member's index."""
        change = self.change
        properties = tuple((each.name, each.forces) for each in change.differences)
        inside = tuple((each.change.address.name, each.shape()) for each in self.below)
        fate = change.action, change.certain, change.rebuilds, change.retained, change.protected
        # What a member takes along is named one by one, unless it came with the member.
        lost = change.loss, change.allowed, tuple(each.own or each.id for each in change.casualties)
        return change.type, change.reason, fate, lost, properties, inside


def entries(changes: Iterable[Change], *, fold: bool) -> Iterator[Entry]:
    branches = {ROOT: _Branch(Change(ROOT, "", "update"))}

    def add(change: Change) -> _Branch:
        above = change.address.parent
        parent = branches.get(above) or add(Change(above, "", "update", nests=True))
        branch = branches[change.address] = _Branch(change)
        parent.children.setdefault(change.address.name, []).append(branch)
        return branch

    for change in changes:
        add(change)
    return _walk(branches[ROOT], "", 1, fold)


def _walk(branch: _Branch, prefix: str, copies: int, fold: bool) -> Iterator[Entry]:
    for alike in _sets(branch) if fold else ([each] for each in branch.below):
        first, name = alike[0], alike[0].change.address.name
        if len(alike) > 1:
            name = listed(each.change.address for each in alike)
            name = f"{{{name if len(name) <= _LONGEST_LABEL else f'{len(alike):,} members'}}}"
        members = [each.change for each in first.below] if _is_group(first) else []
        yield Entry(first.change, prefix + name, copies * len(alike), len(alike), members)
        yield from _walk(first, f"{prefix}{name}/", copies * len(alike), fold)


def _is_group(branch: _Branch) -> bool:
    return branch.change.canonical_type in GROUP_KINDS


def _sets(branch: _Branch) -> Iterator[list[_Branch]]:
    by_shape: dict[Hashable, list[_Branch]] = {}
    for number, each in enumerate(branch.below):
        by_shape.setdefault(each.shape() if _is_group(branch) else number, []).append(each)
    for alike in by_shape.values():
        yield from [alike] if len(alike) >= _FEWEST_FOLDED else ([each] for each in alike)


def listed(members: Iterable[Address]) -> str:
    """Their names, with each run of numbers as its two ends: `0..7,9`."""

    def run_of(item: tuple[int, str]) -> int | str:
        position, name = item
        return int(name) - position if name.isdecimal() and len(name) < 10 else name

    parts = []
    for _, run in groupby(enumerate(each.name for each in members), run_of):
        names = [name for _, name in run]
        parts += names if len(names) < 3 else [f"{names[0]}..{names[-1]}"]
    return ",".join(parts)


def plan_json(prepared: PreparedOperation, review: Review) -> dict[str, Any]:
    declared = prepared.plan.declared
    return {
        "changes": list(map(_change_json, prepared.plan.changes)),
        "fallbacks": [each._asdict() for each in review.fallbacks],
        "renames": [{"old": str(old), "new": str(new)} for old, new in review.renames],
        "other_project": review.other_project,
        "unrepaired": list(prepared.plan.unrepaired),
        "quotas": [each._asdict() for each in review.quotas],
        "outside_files": _outside_files(prepared),
        "moves": [{"old": old, "new": new} for old, new in prepared.options.moves],
        "protects": declared.protects,
        "ignores": [{"pattern": at, "property": name} for at, name in declared.ignores],
        "no_longer_ignores": [{"pattern": at, "property": name} for at, name in declared.heeds],
        "doubts": declared.doubts,
        "has_changes": has_changes(prepared),
        "looked_for_drift": prepared.plan.looked_for_drift,
        "scaled": [
            {"address": str(group), "size": size, "template_size": written, "ends": ends}
            for group, size, written, ends in review.sizes
        ],
        "needs_allowing": [each.subject for each in needs(prepared)],
        "obstacles": [each._asdict() for each in obstacles(prepared)],
    }


def _change_json(change: Change) -> dict[str, Any]:
    return {
        "address": str(change.address),
        "type": change.type,
        "action": change.action,
        "certain": change.certain,
        "because": change.because,
        "reason": change.reason,
        "rebuilds": change.rebuilds,
        "loses_data": change.loses_data,
        "loss": change.loss,
        "takes_along": [each.label for each in change.casualties],
        "loss_allowed": change.allowed,
        "adopts": change.adopts,
        "protected": change.protected,
        "retained": change.retained,
        "properties": {
            each.name: {
                "old": known(each.old),
                "new": known(each.new),
                "parameters": each.parameters,
                "resources": list(map(str, each.resources)),
                **({"upstream": each.upstream} if each.upstream else {}),
            }
            for each in change.differences
        },
    }


def plan_lines(prepared: PreparedOperation, review: Review, *, full: bool = False) -> Iterator[str]:
    """What matters most comes last, next to the question."""
    *sections, summary = plan_text(prepared, review, full=full)
    for section in filter(None, sections):
        yield from (*section, "")
    yield from summary


def plan_text(
    prepared: PreparedOperation, review: Review, *, full: bool = False, all_losses: bool = False
) -> PlanText:
    plan = prepared.plan
    shown = list(entries(plan.changes, fold=not full))
    by_address = {change.address: change for change in plan.changes}
    stored = [entry for entry in shown if entry.change.loss is Loss.STORED]
    local = [entry for entry in shown if entry.change.loss is Loss.LOCAL]
    return PlanText(
        changes=[line for entry in shown for line in entry_lines(entry, by_address, full)],
        remarks=_paragraphs(
            _other_project_lines(review, prepared),
            _outside_lines(prepared),
            _move_lines(prepared),
            _declared_lines(plan.declared),
            () if plan.changes else _restated_lines(plan.restated),
            _size_lines(review),
            (f"{paint('warning', 'yellow')}: {plain(text)}" for text in plan.unrepaired),
            _quota_lines(review.quotas),
            _fallback_lines(review, in_project=prepared.stack.settings.membership is not None),
        ),
        losses=_paragraphs(
            *([] if all_losses else [_local_loss_lines(local)]),
            _loss_lines(stored, full or all_losses),
            _snapshot_lines(plan.snapshots),
            allowing_lines(prepared) if all_losses else (),
            [*_local_loss_lines(local), *map(_loss_line, local)] if all_losses else (),
        ),
        hints=list(_rename_lines(review, prepared)),
        summary=[*_drift_lines(prepared), *_summary(plan.changes)],
    )


def _paragraphs(*sections: Iterable[str]) -> list[str]:
    """The lines, with an empty one between two sections."""
    lines = [line for section in filter(None, map(list, sections)) for line in ("", *section)]
    return lines[1:]


def entry_lines(entry: Entry, changes: Mapping[Address, Change], full: bool) -> Iterator[str]:
    """One change: a heading, and its details below that."""
    change, verb = entry.change, verb_of(entry.change)
    sign, colour = _LOOKS[verb]
    indent = "  " * (len(change.address) - 1)
    head = f"{sign} {verb}" if change.certain else f"? may {verb}"
    parts = [f"{paint(head, colour)} {paint(entry.label, bold=True)}", paint(change.type, dim=True)]
    if change.loss is Loss.STORED:
        parts.append(paint("LOSES DATA", "red", bold=True))
    elif change.loss is Loss.LOCAL:
        parts.append(paint(f"loses its {'disk' if _is_server(change) else 'value'}", "yellow"))
    if change.protected:
        parts.append(paint("PROTECTED", "red", bold=True))
    if entry.folded > 1:
        valued = f", with the values of {plain(change.address.name)}" * (change.action != "delete")
        parts.append(f"({entry.folded:,} alike members{valued})")
    yield indent + "  ".join(parts)
    yield from (f"{indent}    {line}" for line in _details(entry, changes, full))


def _details(entry: Entry, changes: Mapping[Address, Change], full: bool) -> Iterator[str]:
    change = entry.change
    if change.reason:
        yield f"because {plain(change.reason)}"
    if change.retained and not change.nests:
        yield f"{'the old one' if change.action == 'replace' else 'it'} stays in the cloud"
    if change.allowed:
        yield "`allow_data_loss` allows the loss of this object"
    if change.backed_up:
        yield "its contents are saved first"
    for casualty in change.casualties if full else change.casualties[:_CASUALTIES_LISTED]:
        yield paint(f"takes along {casualty.label}", "red")
    if not full and (rest := change.casualties[_CASUALTIES_LISTED:]):
        yield paint(f"takes along {len(rest):,} more", "red")
    for each in _worth_showing(change, full):
        if change.action != "update" and each.old is None and not each.forces:
            yield value_line(each, full=full)
            continue
        effect = "a rebuild" if change.rebuilds else "replacement"
        mark = f"  ({'forces' if change.certain else 'may force'} {effect})"
        yield from change_lines(each, paint(mark, "magenta") if each.forces else "", full=full)
        if (each.forces or each.upstream) and not change.restored:
            chain = [*causes(each, changes), each.name, f"{verb_of(change)} {change.address}"]
            yield paint(f"  why: {' -> '.join(chain)}", dim=True)
    if change.action == "update":
        for fate, verb in _MOVES.items():
            moving = (m for m in entry.members if (m.action, m.certain) == fate and not m.reason)
            if addresses := [member.address for member in moving]:
                names = listed(addresses) if len(addresses) == 1 else f"{{{listed(addresses)}}}"
                count = counted(len(addresses), "member")
                yield paint(f"{count} {verb}: {change.address}/{names}", _LOOKS[fate[0]][1])


def _worth_showing(change: Change, full: bool) -> Iterator[Difference]:
    """Leaves out defaults, and what a scope hands on to the resources that stand below it."""
    kind, group = resource_type(change.canonical_type), GROUP_KINDS.get(change.canonical_type)
    for each in change.differences:
        schema = kind.properties.get(each.name) if kind else None
        is_default = change.action == "create" and schema and each.new == schema.default
        handed_on = change.nests and (group is None or group.properties_path[:1] == (each.name,))
        restated = group is not None and schema is None
        if (
            full
            or each.forces
            or each.name in SAFEGUARDS
            or not (is_default or handed_on or restated)
        ):
            yield each


def _quota_lines(quotas: Sequence[QuotaUse]) -> Iterator[str]:
    if within := [each for each in quotas if each.peak <= each.limit]:
        figures = (f"{each.name} {each.peak:,}/{each.limit:,}" for each in within)
        yield f"Quota at the peak: {', '.join(figures)}"
    for name, limit, used, peak, final, in_turns in quotas:
        if final > limit:
            text = f"{name} needs {final:,} of {limit:,} ({used:,} in use now)"
            yield paint(f"OVER QUOTA: {text}. The cloud will refuse.", "red", bold=True)
        elif peak > limit:
            text = f"{name} needs up to {peak:,} of {limit:,} while old and new exist together"
            if in_turns:
                yield paint(f"IN TURNS: {text}, so old ones are deleted as new ones come.", "cyan")
            else:
                yield paint(f"MAY GO OVER QUOTA: {text}, and {final:,} afterwards.", "yellow")
                yield "It cannot go in turns: an old one goes only after its successor is made."


def _other_project_lines(review: Review, prepared: PreparedOperation) -> Iterator[str]:
    if review.other_project is not None:
        text = f"Stack {prepared.stack.name} was last deployed from {review.other_project}."
        yield paint(plain(text), "yellow")
        yield "If that is another project, give this stack a `name` of its own in hotplate.toml."


def _fallback_lines(review: Review, *, in_project: bool) -> Iterator[str]:
    for name, old, default in review.fallbacks:
        values = f": {clipped(inline(old))} -> {clipped(inline(default))}" * (default is not None)
        text = f"Parameter {name} is not given again, and falls back to its default{values}"
        yield paint(text, "yellow")
    if review.fallbacks:
        keep = "Give them in hotplate.toml" if in_project else "Give --existing"
        yield f"{keep} to keep the values that the stack has."


def _outside_files(prepared: PreparedOperation) -> list[str]:
    bundle = prepared.program and prepared.program.bundle
    return [bundle.display(name) for name in bundle.outside] if bundle else []


def _outside_lines(prepared: PreparedOperation) -> Iterator[str]:
    if names := _outside_files(prepared):
        yield paint("These files are read from outside the project:", "yellow")
        yield from (f"  {plain(name)}" for name in names)


def _move_lines(prepared: PreparedOperation) -> Iterator[str]:
    declared = {*prepared.options.declared_moves}
    for old, new in prepared.options.moves:
        cause = "as `moved` says" if (old, new) in declared else "where this revision has it"
        yield paint(f"{old} moves to {new}, {cause}.", "cyan")


def _declared_lines(declared: Declared) -> Iterator[str]:
    for pattern in declared.protects:
        yield paint(f"{pattern} will be protected.", "cyan")
    for pattern, name in declared.ignores:
        yield paint(f"Changes to {name} of {pattern} will be ignored.", "cyan")
    for pattern, name in declared.heeds:
        yield paint(f"Changes to {name} of {pattern} will no longer be ignored.", "cyan")
    yield from (f"{paint('warning', 'yellow')}: {plain(text)}" for text in declared.doubts)


def _restated_lines(restated: Sequence[str]) -> Iterator[str]:
    yield from (paint(f"The {each} changes.", "cyan") for each in restated)


def _drift_lines(prepared: PreparedOperation) -> Iterator[str]:
    is_update = prepared.stack.version and prepared.action in (CREATE, UPDATE)
    # A forecast of Heat's update is not planned to be run, and has no --repair.
    if is_update and prepared.options.planned and not prepared.plan.looked_for_drift:
        yield paint("This plan has not looked for drift. With --repair, it does.", dim=True)


def allowing_lines(prepared: PreparedOperation) -> Iterator[str]:
    if missing := needs(prepared):
        yield plain(f"To apply this, `up` needs: {allowing_options(missing)}")


def _size_lines(review: Review) -> Iterator[str]:
    for group, size, written, ends in review.sizes:
        if ends:
            yield paint(f"{group} was scaled to {size:,}. That size ends here.", "yellow")
        else:
            yield plain(f"{group} is scaled to {size:,}, where its template says {written:,}.")


def _is_server(change: Change) -> bool:
    return change.canonical_type in NOVA_SERVERS


def _local_loss_lines(losses: Sequence[Entry]) -> Iterator[str]:
    disks = sum(each.copies for each in losses if _is_server(each.change))
    values = sum(each.copies for each in losses) - disks
    counts = {"server disk": disks, "generated value": values}
    if what := " and ".join(counted(count, noun) for noun, count in counts.items() if count):
        verb = "will" if any(each.change.certain for each in losses) else "may"
        yield paint(f"{what} {verb} be lost.", "yellow")


def _snapshot_lines(snapshots: Sequence[Snapshot]) -> Iterator[str]:
    if snapshots:
        yield paint(
            f"BACKUPS WILL BE LOST in {counted(len(snapshots), 'snapshot')}:", "red", bold=True
        )
    for each in snapshots:
        yield paint(f"  delete {each.address}  taken at {timestamp(each.created_at)}", "red")


def _loss_lines(losses: Sequence[Entry], full: bool) -> Iterator[str]:
    if not losses:
        return
    verb = "WILL" if any(each.change.certain for each in losses) else "MAY"
    total = counted(sum(each.copies for each in losses), "resource")
    yield paint(f"DATA {verb} BE LOST in {total}:", "red", bold=True)
    yield from map(_loss_line, losses if full else losses[:_LOSSES_LISTED])
    if not full and (rest := losses[_LOSSES_LISTED:]):
        yield paint(f"  ... and {sum(each.copies for each in rest):,} more, marked above", "red")


def _loss_line(entry: Entry) -> str:
    change = entry.change
    fate = verb_of(change) if change.certain else f"may {verb_of(change)}"
    return paint(f"  {fate} {entry.label}  {change.type}", "red")


def _rename_lines(review: Review, prepared: PreparedOperation) -> Iterator[str]:
    """In a project a move belongs in the file, where it is reviewed and reaches every stage."""
    stack, pairs = prepared.stack, [(str(old), str(new)) for old, new in review.renames]
    if stack.settings.membership is None:
        step = "first run"
        lines = [shlex.join(["hotplate", "move", stack.name, *pair]) for pair in pairs]
    else:
        step = "add to this stack's `moved` in hotplate.toml"
        lines = [
            " = ".join(json.dumps(each, ensure_ascii=False) for each in pair) for pair in pairs
        ]
    if lines:
        yield f"This looks like a rename. To keep what is in the cloud, {step}:"
    yield from ("  " + paint(line, "cyan") for line in lines)


def _summary(changes: Sequence[Change]) -> Iterator[str]:
    if not changes:
        yield "No changes to any resource."
        return
    own = [each for each in changes if not (each.nests and each.action == "update")] or changes
    counts = Counter((verb_of(each), each.certain) for each in own)
    parts = [
        f"{counts[verb, certain]:,} {'to' if certain else 'possibly to'} {verb}"
        for certain in (True, False)
        for verb in _LOOKS
        if counts[verb, certain]
    ]
    if not all(certain for _, certain in counts):
        yield "A change marked ? depends on a value that is not known until the operation runs."
    yield paint(f"Plan: {', '.join(parts)}.", bold=True)
