"""Somebody who runs random commands on one stack, and checks what each one destroyed.

What was destroyed is the sandbox's own record. What may be destroyed is worked out here, from
the plan as it was shown, the options that were given, and the objects as the cloud had them.
"""

import json
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from random import Random

from hotplate.address import Address
from hotplate.app import deploy, lifecycle
from hotplate.app.approval import approved
from hotplate.app.lifecycle import set_protection
from hotplate.app.scale import prepare_resize
from hotplate.errors import HotplateError
from hotplate.store.invariants import violations
from hotplate.store.snapshots import snapshots_of
from tests.data_loss.trees import HOMES, PARAMETERS, SHAPES, bundle
from tests.support.faults import FAULTS, FragileWorld

STORED = ("volume", "container", "object", "recordset")
BACKUPS = ("volume_backup", "image")
PATTERNS = ["*", "data", "db", "store", "server", "nodes/0", "nodes/*/disk", "pool", "zone"]
PATTERNS += ["record", "files", "spare", "snapshot:*"]


@dataclass
class Licence:
    """What one operation may destroy, beside what it has made itself."""

    older: set  # the ids of all that existed when it began
    shown: dict = field(default_factory=dict)  # by id: the address under which the plan showed it
    kept: set = field(default_factory=set)  # shown as staying, or under a Retain in either template
    snapshots: dict = field(default_factory=dict)  # by id: their addresses
    allowed: list = field(default_factory=list)
    asked_for: str | None = None  # all at or below this address
    unattended: bool = False


def fits(pattern, address):
    wanted, names = pattern.split("/"), address.split("/")
    if pattern == "snapshot:*":
        return address.startswith("snapshot:")
    pairs = zip(wanted, names, strict=False)
    return len(wanted) <= len(names) and all(want in ("*", name) for want, name in pairs)


class Operator:
    def __init__(self, home, seed, database_url=None):
        self.world, self.random = FragileWorld(home, database_url), Random(seed)
        self.shape = {name: self.random.choice(values) for name, values in SHAPES.items()}
        self.shape["home"] = HOMES[0]
        self.values = {}
        self.objects = {}  # by id, of all that ever existed: kind and body
        self.protected = set()
        self.by_hand = set()
        self.released = set()  # objects that a delete has retained, and the stack has forgotten
        self.unfinished = None  # the licence of an operation whose process has died
        self.tally = Counter()
        self._losses_seen = 0

    def run(self, commands):
        self.up()
        for _ in range(commands):
            choices = [self.up] * 6 + [self.rollback, self.scale, self.meddle] * 2
            choices += [self.snapshot, self.restore, self.restore, self.delete_snapshot]
            choices += [self.move, self.adopt, self.repair, self.protect, self.unprotect]
            choices += [self.recover] * (8 if self.unfinished else 0) + [self.down]
            command = self.random.choice(choices) if self.stack else self.up
            self.tally[command.__name__] += 1
            with suppress(HotplateError):  # a refusal
                command()
            self.judge(Licence({*self.objects}))  # whatever was refused has destroyed nothing
        self.finish()
        self.world.close()

    @property
    def stack(self):
        return self.world.store.find("demo")

    # Commands.

    def up(self, **options):
        random = self.random
        for name in random.sample(list(SHAPES)[:-1], random.randrange(3)):
            self.shape[name] = random.choice(SHAPES[name])
        for name in ["fail", *random.sample(list(PARAMETERS), random.randrange(3))]:
            self.values[name] = random.choice(PARAMETERS[name])
        if self.stack and random.random() < 0.15:
            options["replace"] = [random.choice(sorted(self.world.rows()) or ["none"])]
        with suppress(HotplateError):
            source = bundle(self.shape, dict(self.values))
            rolls_back = random.random() < 0.5
            prepared = self.world.prepare(source, roll_back_on_failure=rolls_back, **options)
            self.carry_out(prepared, retains=self.shape["policy"] == "Retain")

    def repair(self):
        self.carry_out(self.world.prepare(repairs=True))

    def rollback(self):
        revision = self.random.choice([None, None, self.random.randint(1, self.stack.revision)])
        engine, transport = self.world.engine, self.world.transport
        self.carry_out(deploy.prepare_rollback(engine, self.stack, transport, revision))

    def scale(self):
        group, size = self.random.choice(["nodes", "pool"]), self.random.randrange(4)
        members = [at.split("/")[1] for at in self.world.rows() if fits(f"{group}/*", at)]
        remove = self.random.sample(sorted({*members}), bool(members) and self.random.randrange(2))
        where = self.world.engine, self.stack, self.world.transport
        self.carry_out(prepare_resize(*where, group, size, remove)[1], asked_for=group)

    def snapshot(self):
        name = f"s{self.tally['snapshot']}"
        self.carry_out(lifecycle.prepare_snapshot(self.world.engine, self.stack, name))

    def restore(self):
        for each in self.some_snapshot():
            engine, transport = self.world.engine, self.world.transport
            self.carry_out(deploy.prepare_restore(engine, self.stack, transport, each))

    def delete_snapshot(self):
        for each in self.some_snapshot():
            prepared = lifecycle.prepare_snapshot_deletion(self.world.engine, self.stack, each)
            self.carry_out(prepared, asked_for=each.address)

    def some_snapshot(self):
        found = snapshots_of(self.world.store, self.stack.id)
        return self.random.sample(found, min(len(found), 1))

    def move(self):
        home = self.random.choice([each for each in HOMES if each != self.shape["home"]])
        old, new = Address.parse(self.shape["home"]), Address.parse(home)
        lifecycle.move(self.world.engine, self.stack, self.world.transport, old, new)
        self.shape["home"] = home

    def adopt(self):
        self.shape["spare"] = True
        self.up(adopt={"spare": self.make_volume()})

    def down(self):
        self.carry_out(
            deploy.prepare_down(self.world.engine, self.stack, self.world.transport), "*"
        )

    def recover(self):
        """After a crash: `cancel`, `cancel --rollback`, or a worker that carries on."""
        engine, licence = self.world.engine, self.unfinished
        if (way := self.random.randrange(3)) < 2:
            engine.cancel(self.stack, roll_back=bool(way))
        self.attempt(lambda: engine.converge(self.stack.id, self.world.transport), licence)

    def protect(self):
        pattern = self.random.choice(PATTERNS)
        set_protection(self.world.store, self.stack, [pattern], protects=True)
        rows = self.world.store.rows(self.stack.id)
        chosen = (row for row in rows if fits(pattern, str(row.address)))
        owners = (row for row in chosen if not row.canonical_type.endswith("Attachment"))
        # What is being deleted already may go at any moment.
        self.protected |= {row.physical_id for row in owners if row.intent != "DELETE"} - {None}
        if pattern in ("*", "snapshot:*"):
            taken = [each.id for each in snapshots_of(self.world.store, self.stack.id)]
            self.protected |= {id for id in self.objects if self.snapshot_of(id, taken)}

    def unprotect(self):
        set_protection(self.world.store, self.stack, [], protects=False)
        self.protected.clear()

    def meddle(self):
        """Use the stack's objects as people do, behind its back."""
        live = sorted(self.look().items(), key=lambda item: item[1][2])
        ids = [id for id, (kind, *_) in live if kind in ("zone", "container", "server")]
        for id in self.random.sample(ids, min(len(ids), 2)):
            kind, body, number = self.objects[id]
            if kind == "zone":
                record = {"name": f"n{len(self.objects)}.{body['name']}", "type": "TXT"}
                path, record["records"] = f"/zones/{id}/recordsets", ["by hand"]
                self.by_hand.add(self.world.ask("post", "dns", path, record)["id"])
            elif kind == "container":
                self.world.ask("put", "object-store", f"/{id}/{len(self.objects)}", {})
            elif number % 3:
                fields = {"volumeId": self.make_volume(), "delete_on_termination": True}
                path = f"/servers/{id}/os-volume_attachments"
                self.world.ask("post", "compute", path, {"volumeAttachment": fields})
            else:
                self.world.ask("delete", "compute", f"/servers/{id}")
                self._losses_seen = len(self.world.sandbox.losses())

    def make_volume(self):
        body = {"volume": {"size": 1, "name": "by hand"}}
        id = self.world.ask("post", "block-storage", "/volumes", body)["volume"]["id"]
        self.by_hand.add(id)
        return id

    def finish(self):
        """No sequence leaves a stack that cannot be deleted."""
        if self.stack is None:
            return
        self.unprotect()
        prepared = deploy.prepare_down(self.world.engine, self.stack, self.world.transport)
        outcome = self.world.engine.apply(prepared, self.world.transport)
        assert outcome.succeeded, outcome.stack.reason

    # Approving, and judging.

    def carry_out(self, prepared, asked_for=None, retains=False):
        random = self.random
        allowed = random.choice([[], [], ["*"], ["*"], random.sample(PATTERNS, 4)])
        licence = self.licence_for(prepared, allowed, asked_for, retains)
        licence.unattended = prepared.action in ("UPDATE", "DELETE") and random.random() < 0.1
        if not licence.unattended:
            try:
                prepared = approved(prepared, allowed)
            except HotplateError as refusal:
                self.tally[type(refusal).__name__] += 1
                raise
        self.attempt(lambda: self.world.engine.apply(prepared, self.world.transport), licence)

    def licence_for(self, prepared, allowed, asked_for, retains):
        self.look()
        licence = Licence({*self.objects}, allowed=allowed, asked_for=asked_for)
        licence.snapshots = {each.id: each.address for each in prepared.plan.snapshots}
        for change in prepared.plan.changes:
            if change.serial is not None and not change.canonical_type.endswith("Attachment"):
                id = self.id_of(prepared.state.rows[change.serial])
                licence.shown |= dict.fromkeys([id], str(change.address))
                along = (f"{id}/" if "objects" in c.label else c.id for c in change.casualties)
                licence.shown |= dict.fromkeys(along, str(change.address))
                licence.kept |= {id} if change.retained else set()
        if retains and (row := prepared.state.at(Address.parse(self.shape["home"]))):
            # A delete that has begun cannot be called back.
            licence.kept |= {row.physical_id} if row.intent != "DELETE" else set()
        return licence

    def id_of(self, row):
        """Where the stack has not heard of its object yet, the one that bears its marks."""
        if row.physical_id is not None:
            return row.physical_id
        marks = row.idempotency_key[-12:], row.contents.properties.get("name")
        known = {each.physical_id for each in self.world.store.rows(self.stack.id)} | self.by_hand
        known |= self.released  # which may bear the same name
        kind = row.canonical_type.rpartition("::")[2].lower()
        for id, (its_kind, body, _) in sorted(self.look().items(), key=lambda each: -each[1][2]):
            if its_kind != kind or id in known:
                continue
            named = kind in ("zone", "recordset") and body["name"].startswith(marks[1])
            if named or marks[0] in json.dumps(body):
                return id
        return None

    def attempt(self, operation, licence):
        transport, before = self.world.transport, self.stack and self.stack.operation
        if self.random.random() < 0.35:
            transport.arm(self.random.choice(FAULTS), self.random.randrange(60))
        try:
            with suppress(HotplateError):
                self.tally["completed"] += operation().succeeded
        finally:
            self.tally["faults"] += self.world.disarm()
        self.judge(licence)
        if self.stack is None or self.world.store.unfinished(self.stack.id) is None:
            self.unfinished = None
        elif self.stack.operation != before:
            self.unfinished = licence

    def look(self):
        """The objects that exist now."""
        self.world.sandbox.objects()
        with closing(sqlite3.connect(self.world.home / "sandbox.db")) as db:
            rows = db.execute("SELECT id, kind, body, number FROM objects WHERE kind != 'guest'")
            live = {id: (kind, json.loads(body), number) for id, kind, body, number in rows}
        self.objects |= live
        return live

    def judge(self, licence):
        losses = self.world.sandbox.losses()
        new, self._losses_seen = losses[self._losses_seen :], len(losses)
        for kind, id, fate in new:
            if id in licence.older:
                self.tally[f"{fate} {kind}"] += 1
                fault = self.fault_in(kind, id, fate, licence)
                assert not fault, f"{kind} {id} was {fate}, and {fault}: {self.objects[id]}"
        # A container's name may come back, for another container.
        for kind, id, fate in new:
            if fate == "deleted" and kind in ("container", "object"):
                licence.older.discard(id)
                self.objects.pop(id, None)
        live = self.look()
        rows = self.world.store.rows(self.stack.id) if self.stack else []
        if not any(row.intent == "CREATE" for row in rows):  # so it knows all of its objects
            self.released = live.keys() - {row.physical_id for row in rows}
        if self.stack is not None:
            assert list(violations(self.world.store, self.stack)) == []

    def fault_in(self, kind, id, fate, licence):
        body = self.objects[id][1]
        if id in self.protected or body.get("container") in self.protected:
            return "it was protected"
        retained = id in licence.kept or body.get("name") == "kept"
        # Through the API a zone goes with its records, as in Heat.
        if retained and fate == "deleted" and not (licence.unattended and kind == "recordset"):
            return "it was retained"
        if licence.unattended or self.is_scrap(kind, body):
            return None
        if kind in BACKUPS:
            address = licence.snapshots.get(self.snapshot_of(id, licence.snapshots))
        else:
            address = licence.shown.get(f"{body['container']}/" if kind == "object" else id)
        if address is None:
            return "no plan showed that"
        ours = kind == "recordset" and id not in self.by_hand
        if kind in (*STORED, *BACKUPS) and not ours and not self.is_backed_up(id, fate):
            asked = licence.asked_for and fits(licence.asked_for, address)
            asked = asked and (kind not in BACKUPS or licence.asked_for == address)
            if not asked and not any(fits(pattern, address) for pattern in licence.allowed):
                return f"nobody allowed the loss of {address}"
        return None

    def snapshot_of(self, id, snapshot_ids):
        kind, body, _ = self.objects[id]
        found = (each for each in snapshot_ids if kind in BACKUPS and each in json.dumps(body))
        return next(found, None)

    def is_backed_up(self, id, fate):
        """Under deletion_policy Snapshot."""
        backups = (body for kind, body, _ in self.look().values() if kind == "volume_backup")
        last = (each for each in backups if each["description"].endswith(":deleted"))
        return fate == "deleted" and any(each["volume_id"] == id for each in last)

    def is_scrap(self, kind, body):
        """A copy that a restore made from a backup, for a server that never came to be."""
        marked = str(body.get("description")).startswith("hotplate:")
        return kind == "volume" and marked and not body["name"] and not body["attachments"]
