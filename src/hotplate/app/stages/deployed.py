"""A stage as the state has it: its stacks, the links between them, and those that left the file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from hotplate.app import lifecycle
from hotplate.app.stages.request import StageNames, StageStack
from hotplate.app.workspace import CloudChoice, Workspace
from hotplate.cloud.transport import Transport
from hotplate.engine.preparing.identity import check_cloud
from hotplate.engine.preparing.prepared import PreparedOperation
from hotplate.engine.reading.drift import Drift
from hotplate.errors import ConflictError, NotFoundError, UsageError
from hotplate.language.spelling import choices
from hotplate.state.membership import Link, Membership
from hotplate.state.records import Stack
from hotplate.store.lease import refuse_if_leased
from hotplate.store.store import Store


class DeployedStage:
    """The stored stacks of one stage, read once."""

    def __init__(self, store: Store, stage: StageNames) -> None:
        self.stage = stage
        stored = store.stacks()
        self.stacks: dict[str, Stack] = {}  # of those in the file, by key
        keys = {name: key for key, name in stage.stacks.items()}
        for stack in (each for each in stored if each.name in keys):
            if keys[stack.name] in self.stacks:
                raise UsageError(
                    f"several OpenStack projects have a stack {stack.name}",
                    f"Give {keys[stack.name]} another `name` in the stage {stage.name}.",
                )
            self.stacks[keys[stack.name]] = stack
        self._projects = {member.project for member in self._memberships(self.stacks.values())}
        self.left = [each for each in stored if each.name not in keys and self._is_member(each)]
        self._projects.update(member.project for member in self._memberships(self.left))

    @property
    def members(self) -> list[Stack]:
        """All the stage's stacks: those in the file, and then those that have left it."""
        return [*self.stacks.values(), *self.left]

    def _memberships(self, stacks: Iterable[Stack]) -> list[Membership]:
        members = (stack.settings.membership for stack in stacks)
        return [each for each in members if each is not None and each.stage == self.stage.name]

    def _is_member(self, stack: Stack) -> bool:
        """Several projects may share a state and a stage's name, and a checkout may be anywhere."""
        return any(
            member.project in self._projects
            if self._projects
            else member.folder == self.stage.folder
            for member in self._memberships([stack])
        )

    def name_of(self, key: str) -> str:
        """The name in the state of a stack that is in the file, or that has left it."""
        left = {member.key: each.name for each in self.left for member in self._memberships([each])}
        names = {**{each.name: each.name for each in self.left}, **left, **self.stage.stacks}
        if key not in names:
            advice = choices(key, self.stage.stacks) if self.stage.stacks else ""
            raise UsageError(f"the stage {self.stage.name} has no stack {key!r}", advice)
        return names[key]

    def selected(self, keys: Sequence[str]) -> Mapping[str, Stack | None]:
        """The stacks with these keys or, with none, all in the file. None if not deployed."""
        stored = {each.name: each for each in self.members}
        return {key: self._own(stored.get(self.name_of(key))) for key in keys or self.stage.stacks}

    def _own(self, stack: Stack | None) -> Stack | None:
        member = stack and stack.settings.membership
        if stack and member and member.stage in self.stage.other_stages:
            raise ConflictError(
                f"stack {stack.name} belongs to the stage {member.stage}",
                f"Give it another `name` in the stage {self.stage.name}.",
            )
        return stack

    def log_in(self, workspace: Workspace, choice: CloudChoice) -> Transport:
        """One login serves the whole stage, whose stacks are all on one cloud."""
        return workspace.cloud(next(iter(self.members), None), choice)

    def membership(self, stack: Stack, source: StageStack) -> Membership:
        """What a stack is to remember, once it follows this request."""
        if not self._projects:
            self._projects.add(stack.id)
        links = [
            Link(name, self.stage.stacks[key], output)
            for name, (key, output) in source.reads.items()
        ]
        dropped = [
            link.evolve(last_revision=link.last_revision or stack.revision)
            for link in stack.links
            if link.evolve(last_revision=None) not in links
        ]
        project, stage = min(self._projects), self.stage
        return Membership(project, stage.folder, stage.name, source.key, [*links, *dropped])


def stage_drift(
    workspace: Workspace, deployed: DeployedStage, keys: Sequence[str], cloud: CloudChoice
) -> dict[str, list[Drift]]:
    """What has changed behind the back of each of these stacks, or of all, that is deployed."""
    stacks = {key: stack for key, stack in deployed.selected(keys).items() if stack is not None}
    if not stacks:
        raise NotFoundError(
            f"none of these stacks of the stage {deployed.stage.name} is deployed",
            "`hotplate list` shows the stacks of this state.",
        )
    transport = deployed.log_in(workspace, cloud)
    for stack in stacks.values():
        check_cloud(stack, transport.identity)
        refuse_if_leased(workspace.store.database, stack.id)  # its work would show as drift
    return {key: lifecycle.drift(workspace.engine, each, transport) for key, each in stacks.items()}


def as_member(prepared: PreparedOperation, membership: Membership) -> PreparedOperation:
    """The operation, which now also stores the stack's place in its project."""
    stack, previous = prepared.stack, prepared.previous
    if previous is not None and previous.bundle == prepared.source:
        # The values stay as they are, so no new revision will come to end a dropped link.
        links = [link for link in membership.links if (link.last_revision or 0) < stack.revision]
        membership = membership.evolve(links=links)
    settings = stack.settings.evolve(membership=membership)
    return prepared._replace(stack=stack._replace(settings=settings))
