"""A picture, as data. It holds names, types and states, and no value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hotplate.state.records import FAILED, IN_PROGRESS, INIT


def condition_of(state: str, waiting: bool = False) -> str:
    """A state as a colour: one of the few words that the style sheet knows."""
    if waiting:
        return "waiting"
    if not state or state.startswith(INIT):
        return "pending" if state else "written"
    if state.endswith(FAILED):
        return "failed"
    return "working" if state.endswith(IN_PROGRESS) else "complete"


class Box(NamedTuple):
    """A resource. The root box is the stack itself."""

    name: str
    type: str
    state: str = ""  # "CREATE_COMPLETE" and so on; none in a template
    after: Sequence[str] = ()  # the siblings that it waits for
    inside: Sequence[Box] | None = None  # of a nested stack or a group
    group: bool = False
    waiting: bool = False
    note: str = ""
    protected: bool = False
    change: str = ""  # in the picture of a plan, its condition

    @property
    def condition(self) -> str:
        return self.change or condition_of(self.state, self.waiting)

    def everything(self) -> Iterator[Box]:
        """The box, and all that it holds at any depth."""
        yield self
        for each in self.inside or ():
            yield from each.everything()

    def to_json(self) -> dict[str, Any]:
        shown = {"name": self.name, "type": self.type, "condition": self.condition}
        optional = {
            "state": self.state,
            "after": self.after,
            "group": self.group,
            "note": self.note,
            "protected": self.protected,
        }
        data: dict[str, Any] = shown | {key: value for key, value in optional.items() if value}
        if self.inside is not None:
            data["inside"] = [each.to_json() for each in self.inside]
        return data
