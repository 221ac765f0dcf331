"""The statements that every operation runs, built once: to build one costs more than to run it.

They take a stack's id as `stack`, and an operation's number or a row's serial as `nth`. An UPDATE
sets whichever columns come with those.
"""

import sqlalchemy as sa

from hotplate.state.records import IN_PROGRESS, Operation, Stack
from hotplate.store.tables import events, files, inbox, operations, resources, revisions, stacks

STACK_COLUMNS = [stacks.c[name] for name in Stack._fields]
_OPERATION_COLUMNS = [operations.c[name] for name in Operation._fields]

_ID, _NUMBER = sa.bindparam("stack", type_=sa.Text), sa.bindparam("nth", type_=sa.Integer)
_ITS_OPERATIONS = operations.c.stack_id == _ID
STACK = sa.select(*STACK_COLUMNS).where(stacks.c.id == _ID)
OUTPUTS = sa.select(stacks.c.outputs).where(stacks.c.id == _ID)
OPERATIONS = (
    sa.select(*_OPERATION_COLUMNS)
    .where(_ITS_OPERATIONS, operations.c.number >= _NUMBER)
    .order_by(operations.c.number)
)
_LATEST = sa.select(stacks.c.operation).where(stacks.c.id == _ID).scalar_subquery()
UNFINISHED = sa.select(*_OPERATION_COLUMNS).where(
    _ITS_OPERATIONS, operations.c.number == _LATEST, operations.c.status == IN_PROGRESS
)
ROWS = sa.select(resources).where(resources.c.stack_id == _ID).order_by(resources.c.serial)
INBOX = (
    sa.select(stacks.c.operation, *inbox.c["id", "kind", "target", "payload"])
    .select_from(stacks.outerjoin(inbox, inbox.c.stack_id == _ID))
    .where(stacks.c.id == _ID, stacks.c.deleted_at.is_(None))
    .order_by(inbox.c.id)
)
HOLD_VERSION = (
    sa.select(stacks.c.version)
    .where(stacks.c.id == _ID, stacks.c.deleted_at.is_(None))
    .with_for_update()
)
UPDATE_STACK = stacks.update().where(stacks.c.id == _ID)
UPDATE_IF_LATEST = (
    UPDATE_STACK.where(stacks.c.operation == _NUMBER)
    .values(version=stacks.c.version + 1)
    .returning(*STACK_COLUMNS)
)
UPDATE_OPERATION = operations.update().where(_ITS_OPERATIONS, operations.c.number == _NUMBER)
UPDATE_UNFINISHED = operations.update().where(_ITS_OPERATIONS, operations.c.status == IN_PROGRESS)
REMOVE_ROW = resources.delete().where(resources.c.stack_id == _ID, resources.c.serial == _NUMBER)
EMPTY_INBOX = inbox.delete().where(inbox.c.stack_id == _ID)
DROP_CANCELLATIONS = EMPTY_INBOX.where(inbox.c.kind.like("cancel%"))
ADD_STACK, ADD_OPERATION = stacks.insert(), operations.insert()
ADD_EVENT = events.insert().inline()
CREDENTIALS = sa.select(stacks.c.credentials).where(stacks.c.id == _ID)

_MANIFESTS = sa.select(*revisions.c["number", "manifest", "shared"]).where(
    revisions.c.stack_id == _ID
)
REVISION = _MANIFESTS.where(revisions.c.number == _NUMBER)
NEWEST_REVISION = _MANIFESTS.order_by(revisions.c.number.desc()).limit(1)
FILES = sa.select(files).where(files.c.digest.in_(sa.bindparam("digests", expanding=True)))
ADD_REVISION = revisions.insert()
