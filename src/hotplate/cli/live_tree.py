"""The tree of a running operation, cut to fit the terminal however large the stack is."""

from __future__ import annotations

import heapq
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from rich.console import Console
from rich.live import Live
from rich.text import Text

from hotplate.address import ROOT, Address
from hotplate.app import Listener
from hotplate.cli.terminal import duration, plain, plain_lines, status_colour
from hotplate.plan.changes import Change
from hotplate.state.records import COMPLETE, FAILED, IN_PROGRESS, STATE_CHANGED, Event

_PENDING = "PENDING"
_URGENCY = {FAILED: 0, IN_PROGRESS: 1, _PENDING: 2, COMPLETE: 3}
_MEMBERS_SHOWN = 6  # of one nested stack or group
_WIDEST_NAME = 40


@dataclass(slots=True, eq=False)
class _Node:
    address: Address
    parent: _Node | None
    children: list[_Node] = field(default_factory=list)
    type: str = ""
    action: str = ""
    status: str = _PENDING
    started: float = 0
    ended: float = 0
    total: int = 0  # of the nodes at any depth below it
    done: int = 0

    def ancestors(self) -> Iterator[_Node]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent


class ProgressTree:
    """The engine's thread feeds it, and the display's thread draws it."""

    def __init__(self, stack_name: str, expected: Sequence[Change]) -> None:
        self._name = stack_name
        self._lock = threading.Lock()
        self._nodes = {ROOT: _Node(ROOT, None, status=IN_PROGRESS, started=time.time())}
        for change in expected:
            if change.certain:
                self._node(change.address).type = change.type

    def _node(self, address: Address) -> _Node:
        if (node := self._nodes.get(address)) is None:
            parent = self._node(address.parent)
            node = self._nodes[address] = _Node(address, parent)
            parent.children.append(node)
            for above in node.ancestors():
                above.total += 1
        return node

    def take(self, events: Sequence[Event]) -> None:
        with self._lock:
            for event in events:
                node = self._node(event.address)
                if gain := (event.status == COMPLETE) - (node.status == COMPLETE):
                    for above in node.ancestors():
                        above.done += gain
                if event.address and event.status == IN_PROGRESS and node.status != IN_PROGRESS:
                    node.started = event.time
                node.type, node.action, node.status = event.type, event.action, event.status
                node.ended = event.time

    def lines(self, height: int) -> list[Text]:
        with self._lock:
            root, shown = self._nodes[ROOT], self._choose(height - 1)
            rows = list(self._rows(root, shown))
            width = min(max(len(label) for label, _ in rows), _WIDEST_NAME)
            return [_line(label, node, width) for label, node in rows]

    def _choose(self, room: int) -> dict[_Node, set[_Node]]:
        """The children to show of each open scope: shallow ones first, and there the urgent."""
        shown: dict[_Node, set[_Node]] = {}
        scopes = deque([self._nodes[ROOT]])
        while scopes and room > 1:
            scope = scopes.popleft()
            most = min(room, _MEMBERS_SHOWN) if scope.address else room
            if len(scope.children) > most:
                most = most - 1 if scope.address else most * 2 // 3
            picked = heapq.nsmallest(most, scope.children, key=lambda each: _URGENCY[each.status])
            shown[scope] = set(picked)
            room -= len(picked) + (len(picked) < len(scope.children))
            scopes += (n for n in picked if n.children and n.status in (FAILED, IN_PROGRESS))
        return shown

    def _rows(
        self, node: _Node, shown: dict[_Node, set[_Node]]
    ) -> Iterator[tuple[str, _Node | None]]:
        indent = "  " * len(node.address)
        yield indent + plain(node.address.name if node.address else self._name), node
        if node in shown:
            for child in filter(shown[node].__contains__, node.children):
                yield from self._rows(child, shown)
            if hidden := len(node.children) - len(shown[node]):
                yield f"{indent}  ... {hidden:,} more", None


def _line(label: str, node: _Node | None, width: int) -> Text:
    if node is None:
        return Text(label, style="dim")
    pending = node.status == _PENDING
    state = "pending" if pending else f"{node.action}_{node.status}".lstrip("_")
    until = time.time() if node.status == IN_PROGRESS else node.ended
    return Text.assemble(
        (f"{label:{width}}  ", "" if node.address else "bold"),
        (f"{state:20}", status_colour(state) or "dim"),
        f"{duration(max(until - node.started, 0)) if node.started and not pending else '':>7}  ",
        f"{node.done:,}/{node.total:,}  " if node.total else "",
        (plain(node.type) if node.address else "", "dim"),
    )


@contextmanager
def live_tree(
    stack_name: str, expected: Sequence[Change], footer: Callable[[], str], *, transient: bool
) -> Iterator[Listener]:
    tree, console = ProgressTree(stack_name, expected), Console(stderr=True, force_terminal=True)

    def picture() -> Text:
        lines = [*tree.lines(console.height - 3), *filter(None, [Text(footer(), style="yellow")])]
        return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)

    def listen(events: Sequence[Event]) -> None:
        tree.take(events)
        # A remark, such as what a wait is for, must stay readable in full.
        remarks = [
            f"{plain(each.address)}: " + "\n  ".join(plain_lines(each.reason))
            for each in events
            if each.address and each.status != FAILED and each.reason != STATE_CHANGED
        ]
        if remarks:
            with suppress(OSError):  # the terminal is gone, and the operation goes on
                console.print(Text("\n".join(remarks)), soft_wrap=True)

    with Live(
        console=console,
        get_renderable=picture,
        refresh_per_second=5,
        redirect_stdout=False,
        transient=transient,
    ):
        yield listen
