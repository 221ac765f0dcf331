"""The contract between the engine and a driver, which is the code that makes one resource type.

A new driver subclasses `Driver` and implements `Lifecycle`, the first class below. The classes
after the line "Optional parts" are the rest of the contract, by topic. Each of their members has
a default that suits an ordinary object. docs/drivers.md is the guide.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import Any, ClassVar, NamedTuple, Protocol
from urllib.parse import quote

from hotplate.address import Address
from hotplate.catalog import ResourceType
from hotplate.cloud.client import Cloud
from hotplate.drivers.guests import Adjustment, Pass, StackUser
from hotplate.errors import HotplateError
from hotplate.language.values import Properties, Value


class Lifecycle:
    """The core of the contract: what a driver needs to make, change, read and delete an object.

    The engine creates with `prepare`, commits the intent, then calls `create` and `complete`.
    After a crash or a lost reply it calls `find` first, and `create` only if nothing is found.
    Every other coroutine of a driver may be cut short at any point and run again, so each must
    converge from wherever an earlier run stopped.
    """

    # False where all state is in the resource itself. Such a type needs no intent.
    outside_effect: ClassVar[bool] = True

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

    async def update(self, resource: Resource, previous: Properties, changed: Set[str]) -> None:
        """Bring the `changed` properties to `resource.properties`, whatever they are now."""

    async def delete(self, resource: Resource) -> None:
        """Delete the object and wait until it is gone. Already gone counts as deleted.

        It also runs with no `id`, after a failed create, to clear what `driver_data` lists.
        """

    async def observe(self, resource: Resource) -> Observation | None:
        """The object as it is now, or None if it is gone."""
        return Observation()

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        """The named attributes as they are now, `show` among them. Those left out are null."""
        return resource.attributes


@dataclass(slots=True)
class Resource:
    """One physical resource, as its driver sees it. The driver fills in `id` and what follows."""

    host: Host
    type: ResourceType
    address: Address
    stack: StackIdentity  # the stack that holds it, which may be a nested one
    idempotency_key: str  # a UUID of this physical resource alone, durable before it is created
    name: str  # generated as Heat does, from the stack, the resource's name and that UUID
    properties: Properties  # checked, with defaults, under today's names; absent where null
    metadata: Properties = field(default_factory=dict)  # the definition's `metadata` section

    id: str | None = None
    reference: str | None = None  # what `get_resource` gives, where that is not the id
    # Stored in the clear. Without the encryption key, `find` and `delete` see this, the id, the
    # idempotency key and the name, and neither `properties` nor `private`.
    driver_data: dict[str, Any] = field(default_factory=dict)
    private: dict[str, Any] = field(default_factory=dict)  # stored encrypted
    # Attributes learned in passing, which saves a call to `read`. Emptied before an update.
    attributes: dict[str, Value] = field(default_factory=dict)
    restoring: bool = False  # it takes a snapshot's contents, even if it has taken them before
    # In `update`: the properties that must stay as the cloud has them, under `ignore_changes`.
    ignored: Set[str] = frozenset()

    @property
    def api_path(self) -> str:
        """The resource's path in the Orchestration API, below the project."""
        return f"stacks/{self.stack.api_path}/resources/{quote(self.address.name)}"


class StackIdentity(NamedTuple):
    """The stack that holds a resource."""

    id: str
    name: str
    project_id: str

    @property
    def api_path(self) -> str:
        """The name and the id, as the Orchestration API joins them in a path."""
        return f"{quote(self.name, safe='')}/{self.id}"


# In `Observation.drift`, and then in an update's `changed`, for an object that should be running.
RUN_STATE = "status"


class Observation(NamedTuple):
    """A cloud object as it is now."""

    healthy: bool = True
    # The live value of each property that no longer is what `Resource.properties` asked for.
    drift: Mapping[str, Value] = {}
    status: str = ""
    recovers: bool = False  # its service fixes this status by itself, so it is never replaced
    # What was expected in place of a drifted value, where that is more than the property says.
    expected: Mapping[str, Value] = {}

    @property
    def is_beyond_repair(self) -> bool:
        return not self.healthy and not self.recovers


class ResourceError(HotplateError):
    """The resource cannot reach the state that was asked for."""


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
    def is_suspended(self) -> bool:
        """Whether the root stack is, so that its servers are not meant to run."""

    @property
    def follows_heat(self) -> bool:
        """Whether nobody has seen a plan, as in the API, whose clients count on Heat's ways."""

    def outgoing(self, type: str) -> Set[str]:
        """The ids of the objects of this type that the operation is certain to delete."""

    @property
    def guests(self) -> Guests: ...

    def stored_config(self, id: str) -> Properties | None:
        """A software config that no template defines: the API has made it."""

    def configs_for(self, server_id: str) -> list[Properties]:
        """The configs of all deployments to a server, as far as they are durable."""


# Optional parts. Each comes after the records that it uses.


class Twins:
    """For objects that can exist twice, because a create was sent again and both landed."""

    async def marked(self, resource: Resource) -> Sequence[str]:
        """The ids of all objects that carry the resource's idempotency key. It only reads.

        Each but its own is deleted, so one that merely has the same fields must not be among them.
        """
        return ()

    async def delete_twin(self, resource: Resource, id: str) -> None:
        """Delete one of those, and nothing that belongs to the resource's own object."""
        raise NotImplementedError


class Effect(Enum):
    """What changing a property takes, mildest first."""

    UPDATE = 1
    REBUILD = 2  # the object keeps its id and loses its contents
    REPLACE = 3
    REFUSE = 4


class Planning:
    """What the plan asks about a type, where the catalog's schema does not tell all.

    These methods call nothing, and their properties may hold `Unknown`.
    """

    def refusals(self, properties: Properties) -> Mapping[str, str]:
        """The given properties that this driver cannot honour, each with the reason."""
        return {}

    def effect(self, kind: ResourceType, name: str, old: Properties, new: Properties) -> Effect:
        """What the change of one property takes."""
        schema = kind.properties.get(name)
        if schema is not None and schema.immutable:
            return Effect.REFUSE
        return Effect.UPDATE if schema is None or schema.update_allowed else Effect.REPLACE

    def pinned(self, private: Mapping[str, Value], new: Properties) -> Mapping[str, Value]:
        """The part of each property that cannot change in place: as it is, and as it would be."""
        return {}

    def always_replaces(self, properties: Properties) -> bool:
        """Whether the template asks for a new resource on every update."""
        return False

    def objections(self, old: Properties, new: Properties) -> Mapping[str, str]:
        """The changes in place that the cloud is sure to refuse, each with the reason."""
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

    def usage(self, properties: Properties) -> Mapping[str, Value]:
        """What it counts against the project's quota, as in `{"network.port": 1}`."""
        return {}


class Claims:
    """For objects that cannot exist beside their replacement, such as two with one fixed address.

    Before the engine creates a resource, it asks the old holder of each claim to `release` it,
    and deletes a holder that cannot. A holder that is to be updated is asked too, if its new
    properties give the claim up. That update, or a rollback, calls `reclaim`.
    """

    def claims(self, properties: Properties) -> Set[tuple[Value, ...]]:
        """What no two resources can hold at once, as in `("key pair", name)`."""
        return frozenset()

    def conflicts(self, properties: Properties) -> Set[tuple[Value, ...]]:
        """The claims that no other resource may hold beside this one. Mostly they are its own."""
        return self.claims(properties)

    def disturbs(self, old: Properties, new: Properties) -> bool:
        """Whether the cloud may refuse this update in place while something rests on the object."""
        return False

    def floating_ports(self, driver_data: Mapping[str, Any]) -> Set[str]:
        """The ids of the ports at which it points a floating IP."""
        return frozenset()

    async def release(self, resource: Resource, claims: Set[tuple[Value, ...]]) -> bool:
        """Give up these claims and live on. False if only deleting it can free them."""
        return False

    async def detach(self, resource: Resource) -> None:
        """Let go of the object that it rests on, so that this can change."""

    async def reclaim(self, resource: Resource) -> None:
        """Undo `release` and `detach`, as far as the new `resource.properties` ask for it."""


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


class DataLoss:
    """For objects whose deletion loses data, which the plan must show and the user approve."""

    # Deleting it may lose something that cannot be made again, so an update deletes it last.
    holds_data: ClassVar[bool] = False

    def loss(self, properties: Properties) -> Loss | None:
        """What deleting the object loses. Without the key it has no properties."""
        return None

    def rebuild_loss(self, properties: Properties) -> Loss | None:
        """What rebuilding the object loses."""
        return self.loss(properties)

    async def casualties(self, resource: Resource) -> Sequence[Casualty]:
        """What the cloud would now delete along with the object. It only reads."""
        return ()

    async def spare(self, resource: Resource, casualty: Casualty) -> None:
        """See to it that a separable casualty outlives the object."""
        raise NotImplementedError

    async def is_intact(self, resource: Resource) -> bool:
        """Whether the object is whole and is not going, after a `delete` that did not finish."""
        return False

    async def back_up(self, resource: Resource) -> None:
        """Keep the contents before a delete under `deletion_policy: Snapshot`, or raise."""
        raise ResourceError(f"{resource.type.name} does not support the Snapshot policy")


class Secrets:
    """For types that generate or reveal secrets, which are stored encrypted and never shown."""

    # Attributes that are masked like hidden parameters.
    secret_attributes: ClassVar[Set[str]] = frozenset()
    generated: ClassVar[Sequence[str]] = ()  # the keys of `private` that hold secrets of its making

    def delete_needs_key(self, resource: Resource) -> bool:
        """Whether a `delete` without the key may leave out work that the template asks for."""
        return False


class Snapshots:
    """For objects with contents that a stack's snapshot saves, and a restore brings back."""

    takes_snapshots: ClassVar[bool] = False  # set it, or `snapshot` is never called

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


class Suspension:
    """For objects that stop while their stack is suspended."""

    async def suspend(self, resource: Resource) -> None:
        """Stop the object, where its type can be stopped."""

    async def resume(self, resource: Resource) -> None:
        """Undo `suspend`."""


class HeatRecord(NamedTuple):
    """What Heat kept about a resource that it made."""

    data: Mapping[str, Any] = {}  # its `resource_data`
    metadata: Mapping[str, Any] = {}
    details: Mapping[str, Any] = {}  # read from Heat itself, so never a caller's own words


class Adoption(Lifecycle):
    """For taking over an object that exists already: an external one, or one that Heat made."""

    async def adopt(self, resource: Resource) -> None:
        """Fill `driver_data` for the existing object `resource.id`, which somebody else made."""

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        """Take the resource `resource.id` over, with the secrets and URLs that it has given out."""
        await (self.adopt if self.outside_effect else self.prepare)(resource)


class Awaited(NamedTuple):
    """A signal that a resource is waiting for."""

    what: str  # completes "waiting for"
    url: str | None = None  # where the signal is due, with no secret
    handle: Resource | None = None  # the servers that were given this are the ones to call
    server_id: str | None = None  # or else this one is
    timeout: float | None = None


class Guests(Protocol):
    """What a driver may ask of the engine about guests, the servers that call back.

    What these methods record becomes durable together with the resource.
    """

    def url(self) -> str:
        """The root of the URLs that are given out now."""

    def issue_pass(self, resource: Resource, url: str) -> Pass: ...

    def honour_pass(self, resource: Resource, given: Pass) -> None:
        """Let in the bearer of a pass that was issued before the resource was adopted."""

    async def add_user(self, resource: Resource, password: str) -> StackUser:
        """A Keystone user for the resource: the same one, however often it is asked for."""

    async def remove_user(self, resource: Resource) -> None: ...

    def publish(
        self, resource: Resource, deployment: Properties, config: Properties | None = None
    ) -> None:
        """Show the resource's deployment to its server and to the API, with any new config."""

    async def wait(self, resource: Resource, awaited: Awaited, done: Callable[[], object]) -> bool:
        """Show what is awaited until it is done. False if the time runs out first."""

    async def take(self, resource: Resource, body: Value) -> None:
        """Act on a signal that was fetched and not sent. It may be bytes, and may be malformed."""

    def changed(self, resource: Resource) -> None:
        """Record a change to this or another resource, and have every wait look again."""

    def servers(self, awaited: Awaited) -> Sequence[Resource]: ...

    @property
    def is_abandoning(self) -> bool:
        """Whether a wait that is cut short now is given up, and not left to another process."""


class GuestAccess:
    """For servers, and for the resources that a guest reads or calls."""

    is_served: ClassVar[bool] = False  # a guest fetches its properties from the signal URL
    waits_for_guest: ClassVar[bool] = False  # its create or update ends when a guest calls

    def transports(self, properties: Properties) -> Mapping[str, Value]:
        """The ways in which its guest is to call, by the property that names each."""
        return {}

    def shown_metadata(self, resource: Resource) -> Properties:
        """The metadata that the API and the guest are given. It reads only what is stored."""
        return resource.metadata

    async def publish_metadata(self, resource: Resource) -> None:
        """Update any copy of the metadata that the guest polls, after a signal has changed it."""

    async def console_log(self, resource: Resource, lines: int) -> str | None:
        """The last lines that the guest wrote to its console, or None if it has no console."""
        return None


class Signals:
    """For resources that take signals.

    Only `signal` runs in the holder of the lease. The other methods read what is stored.
    """

    takes_signals: ClassVar[bool] = False
    # Those of DELETE and SUSPEND during which it still does.
    signalled_during: ClassVar[Set[str]] = frozenset()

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


# The class that drives each type, among the modules that have been imported so far.
DRIVER_CLASSES: dict[str, type[Driver]] = {}


class Driver(
    Twins,
    Planning,
    Claims,
    DataLoss,
    Secrets,
    Snapshots,
    Suspension,
    GuestAccess,
    Signals,
    Adoption,
    Lifecycle,
):
    """The base of every driver: `Lifecycle`, and the defaults of all the optional parts.

    A subclass registers itself by naming its type: `class Net(Driver, type="OS::Neutron::Net")`.
    One instance serves all resources of the type, on any thread, so it keeps no state of its own.
    """

    type_name: ClassVar[str]

    def __init_subclass__(cls, type: str | None = None) -> None:
        if type is not None:
            assert type not in DRIVER_CLASSES, f"{type} has a driver already"
            cls.type_name = type
            DRIVER_CLASSES[type] = cls
