"""The contract between the engine and the code that makes one type of resource."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from hotplate.address import Address
from hotplate.errors import HotplateError
from hotplate.language.values import Properties, Value

if TYPE_CHECKING:
    from hotplate.catalog import ResourceType
    from hotplate.cloud.client import Cloud
    from hotplate.drivers.guests import Adjustment, Guests


class ResourceError(HotplateError):
    """The resource cannot reach the state that was asked for."""


class Effect(Enum):
    """What changing a property takes, mildest first."""

    UPDATE = 1
    REBUILD = 2  # the object keeps its id and loses its contents
    REPLACE = 3
    REFUSE = 4


class Loss(StrEnum):
    """What is lost with an object's contents."""

    LOCAL = "local"  # a server's own disk or a generated value, which the template makes again
    STORED = "stored"  # what people and programs have put there to keep


class Casualty(NamedTuple):
    """An object with stored data that the cloud deletes along with another one."""

    id: str
    label: str  # as a plan names it
    own: bool = False  # it came into being with the other, and has no life apart from it
    separable: bool = False  # `Driver.spare` can save it
    claims: Set[tuple[Value, ...]] = frozenset()  # by which a successor would take it over


class StackIdentity(NamedTuple):
    id: str
    name: str
    project_id: str


class Host(Protocol):
    """What a driver may ask of whoever runs it."""

    @property
    def cloud(self) -> Cloud: ...

    async def save(self, resource: Resource) -> None:
        """Make `id`, `driver_data` and `private` durable. Call it before a step that they undo."""

    def note(self, resource: Resource, text: str) -> None:
        """Add an event."""

    def mask(self, text: str) -> str:
        """A guest's or a cloud's text without any secret of the stack. Call it before clipping."""

    async def sleep(self, seconds: float) -> None: ...

    def peer(self, reference: str) -> Resource | None:
        """The project's resource with this physical id or reference. Only read it."""

    def manages(self, id: str) -> bool:
        """Whether a resource of this root stack owns the cloud object."""

    @property
    def guests(self) -> Guests: ...

    def stored_config(self, id: str) -> Properties | None:
        """A software config that no template defines: the API has made it."""

    def configs_for(self, server_id: str) -> list[Properties]:
        """The configs of all deployments to a server, as far as they are durable."""


@dataclass(slots=True)
class Resource:
    """One physical resource, as its driver sees it. The driver fills in the second half."""

    host: Host
    type: ResourceType
    address: Address
    stack: StackIdentity  # the stack that holds it, which may be a nested one
    idempotency_key: str  # a UUID of this physical resource alone, durable before it is created
    name: str  # generated as Heat does, from the stack, the resource's name and the token
    properties: Properties  # checked, with defaults, under today's names; absent where null
    metadata: Properties = field(default_factory=dict)  # the definition's `metadata` section

    id: str | None = None
    reference: str | None = None  # what `get_resource` gives, where that is not the id
    # Stored in the clear. Without the key, `find` and `delete` see these, the id, the token and
    # the name, and neither `properties` nor `private`.
    driver_data: dict[str, Any] = field(default_factory=dict)
    private: dict[str, Any] = field(default_factory=dict)  # stored encrypted
    # Attributes learned in passing, which saves a call to `read`. Emptied before an update.
    attributes: dict[str, Value] = field(default_factory=dict)
    restoring: bool = False  # it takes a snapshot's contents, even if it has taken them before


class Observation(NamedTuple):
    """A cloud object as it is now."""

    healthy: bool = True
    # The live value of each property that no longer is what `Resource.properties` asked for.
    drift: Mapping[str, Value] = {}
    status: str = ""
    recovers: bool = False  # its service mends this status by itself, so it is never replaced

    @property
    def is_beyond_repair(self) -> bool:
        return not self.healthy and not self.recovers


class HeatRecord(NamedTuple):
    """What Heat kept about a resource that it made."""

    data: Mapping[str, Any] = {}  # its `resource_data`
    metadata: Mapping[str, Any] = {}
    details: Mapping[str, Any] = {}  # read from Heat itself, so never a caller's own words


class Driver:
    """Makes, changes and deletes the resources of one type. It keeps no state of its own.

    The engine creates with `prepare`, commits the intent, then calls `create` and `complete`.
    After a crash or a lost reply it calls `find` first, and `create` only if nothing is found.
    Every other coroutine may be cut short at any point and run again, so each must converge
    from wherever an earlier run stopped.
    """

    # False where all state is in the resource itself. Such a type needs no intent.
    outside_effect: ClassVar[bool] = True
    # Deleting it may lose something that cannot be made again, so an update deletes it last.
    holds_data: ClassVar[bool] = False
    # Attributes that are masked like hidden parameters.
    secret_attributes: ClassVar[Set[str]] = frozenset()
    generated: ClassVar[Sequence[str]] = ()  # the keys of `private` that hold secrets of its making
    is_served: ClassVar[bool] = False  # a guest fetches its properties from the signal URL
    takes_snapshots: ClassVar[bool] = False  # a stack's snapshot saves its contents
    takes_signals: ClassVar[bool] = False
    # Those of DELETE and SUSPEND during which it still does.
    signalled_during: ClassVar[Set[str]] = frozenset()

    # Questions for the plan. They call nothing, and their properties may hold `Unknown`.

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        """For each given property that this driver cannot honour, the reason."""
        return {}

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        """What the change of one property takes."""
        schema = kind.properties.get(name)
        if schema is not None and schema.immutable:
            return Effect.REFUSE
        return Effect.UPDATE if schema is None or schema.update_allowed else Effect.REPLACE

    def loss(self, properties: Properties) -> Loss | None:
        """What deleting or rebuilding the object loses. Without the key it has no properties."""
        return None

    def pinned(self, private: Mapping[str, Value], new: Properties) -> Mapping[str, Value]:
        """For each property, the part that cannot change in place: as it is, and as it would be."""
        return {}

    def transports(self, properties: Properties) -> Mapping[str, Value]:
        """The ways in which its guest is to call, by the property that names each."""
        return {}

    def always_replaces(self, properties: Properties) -> bool:
        """Whether the template asks for a new resource on every update."""
        return False

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        """For each change in place that the cloud is sure to refuse, the reason."""
        return {}

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        """The attributes that follow from the properties alone."""
        return {}

    def predict_reference(self, properties: Properties) -> Value:
        """What `get_resource` will give, or None if that is new with every new resource."""
        return None

    def stable_attributes(self, changed: Set[str]) -> Set[str]:
        """The attributes that an update of these properties in place leaves as they are."""
        return frozenset()

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        """What no two resources can hold at once, as in `("key pair", name)`."""
        return frozenset()

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        """What it counts against the project's quota, as in `{"network.port": 1}`."""
        return {}

    # The life of a resource.

    async def prepare(self, resource: Resource) -> None:
        """Look names up and generate secrets, into `driver_data` and `private`. It only reads."""

    async def find(self, resource: Resource) -> str | None:
        """The id of the object that an interrupted `create` made, if it made one."""
        return None

    async def create(self, resource: Resource) -> None:
        """Make the object and set `resource.id`, as the last thing that it does."""
        raise NotImplementedError

    async def complete(self, resource: Resource) -> None:
        """Wait until the new object is ready, and give it what `create` could not."""

    async def adopt(self, resource: Resource) -> None:
        """Fill `driver_data` for the existing object `resource.id`, which somebody else made."""

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        """Take the resource `resource.id` over, with the secrets and URLs that it has given out."""
        await (self.adopt if self.outside_effect else self.prepare)(resource)

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        """Bring the `changed` properties to `resource.properties`, whatever they are now."""

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        """What the cloud would now delete along with the object. It only reads."""
        return ()

    async def spare(self, resource: Resource, casualty: Casualty) -> None:
        """See to it that a separable casualty outlives the object."""
        raise NotImplementedError

    def delete_needs_key(self, resource: Resource) -> bool:
        """Whether a `delete` without the key may leave out work that the template asks for."""
        return False

    async def delete(self, resource: Resource) -> None:
        """Delete the object and wait until it is gone. Already gone counts as deleted.

        It also runs with no `id`, after a failed create, to clear what `driver_data` lists.
        """

    async def is_intact(self, resource: Resource) -> bool:
        """After a `delete` that did not finish: whether the object is whole, and is not going."""
        return False

    async def observe(self, resource: Resource) -> Observation | None:
        """The object as it is now, or None if it is gone."""
        return Observation()

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        """The named attributes as they are now, `show` among them. Those left out are null."""
        return resource.attributes

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        """Give up these claims and live on. False if only deleting it can free them."""
        return False

    async def reclaim(self, resource: Resource) -> None:
        """Take back whatever `release` gave up."""

    async def suspend(self, resource: Resource) -> None:
        """Stop the object, where its type can be stopped."""

    async def resume(self, resource: Resource) -> None:
        """Undo `suspend`."""

    async def snapshot(self, resource: Resource, label: str) -> dict[str, Any] | None:
        """Save the object's contents, and return what finds them again. One label saves once."""
        return None

    def restored(self, properties: Properties, snapshot: Mapping[str, Any]) -> Properties:
        """The properties of a resource that starts from a snapshot's contents."""
        return properties

    async def restore_effect(self, resource: Resource, snapshot: Mapping[str, Any]) -> Effect:
        """REBUILD or REPLACE: how the object can get a snapshot's contents. It only reads.

        If it cannot, this raises `ResourceError`. With no `id`, the object is to be made anew.
        """
        return Effect.REBUILD

    async def holders(self, resource: Resource) -> Sequence[str]:
        """The ids of the objects that keep this one from being deleted. It only reads."""
        return ()

    async def delete_snapshot(self, resource: Resource, snapshot: Mapping[str, Any]) -> None:
        """Delete what `snapshot` saved. The resource itself may be gone."""

    async def back_up(self, resource: Resource) -> None:
        """Keep the contents before a delete under `deletion_policy: Snapshot`, or raise."""
        raise ResourceError(f"{resource.type.name} does not support the Snapshot policy")

    # Guests. Only `signal` runs in the holder of the lease; the others read what is stored.

    def shown_metadata(self, resource: Resource) -> Properties:
        return resource.metadata

    def check_signal(self, resource: Resource, details: Value) -> Value:
        """What `signal` is to be given for these details, or `SignalError`."""
        return details

    def release_signal(self, resource: Resource, details: Value) -> Value:
        """As `check_signal`, for an operator, who may leave out what a guest must say."""
        return self.check_signal(resource, details)

    def adjustment(self, resource: Resource) -> Adjustment | None:
        """How a signal resizes a group. Such a signal is the engine's to act on."""
        return None

    async def signal(self, resource: Resource, details: Value) -> str:
        """Act on a signal without waiting, and say what came of it."""
        raise NotImplementedError
