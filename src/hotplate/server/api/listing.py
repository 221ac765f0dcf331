"""The list of stacks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from hotplate.server.api.call import Call, Json
from hotplate.server.api.errors import forbidden
from hotplate.server.api.filters import Column, Order, any_of, states
from hotplate.server.api.routing import Role, Routes
from hotplate.server.api.showing import stack_details
from hotplate.server.api.stack_views import StackView, link, timestamp, visible
from hotplate.server.api.wording import stack_reason
from hotplate.store.tables import resources, stacks

routes = Routes()

_MOST_TAGS = 200  # in one filter


def _setting(name: str) -> Column:
    setting: Column = sa.type_coerce(stacks.c.settings, sa.JSON)[name].as_string()
    return setting


def _columns(own: sa.Table, **others: Column) -> list[Column]:
    shared = own.c["name", "action", "status", "reason", "created_at", "updated_at"]
    named = {"owner": _setting("owner"), **others}
    return [*shared, stacks.c.project_id, *(each.label(name) for name, each in named.items())]


_ROOTS = sa.select(
    *_columns(
        stacks,
        id=stacks.c.id,
        parent=sa.cast(sa.null(), sa.Text),
        tags=_setting("tags"),
        deleted_at=stacks.c.deleted_at,
    )
)
_above = resources.alias("above")
_NESTED = (
    sa.select(
        *_columns(
            resources,
            id=resources.c.physical_id,
            parent=sa.func.coalesce(_above.c.physical_id, stacks.c.id),
            tags=_setting("tags"),
            deleted_at=stacks.c.deleted_at,
        )
    )
    .join_from(stacks, resources)
    .outerjoin(_above, (_above.c.stack_id == stacks.c.id) & (_above.c.serial == resources.c.parent))
    .where(resources.c.nests, resources.c.physical_id.is_not(None))
)


@routes.add("GET", "/stacks", Role.READER)
def list_stacks(call: Call) -> Json:
    if call.flag("global_tenant") and not call.caller.is_admin:
        raise forbidden()
    source = _ROOTS.where(visible(call))
    every = (
        sa.union_all(source, _NESTED.where(visible(call))) if call.flag("show_nested") else source
    )
    listed = every.subquery()
    c, limit = listed.c, call.number("limit")
    keys = {
        "stack_name": c.name,
        "stack_status": c.status,
        "creation_time": c.created_at,
        "updated_time": sa.func.coalesce(c.updated_at, 0),
    }
    order, wanted = Order(call, keys, c.created_at, c.id), list(_conditions(call, c))
    with call.store.database.reading() as connection:
        after = None
        if marker := call.value("marker"):
            after = connection.execute(sa.select(*order.columns).where(c.id == marker)).first()
        found = connection.execute(order.page(sa.select(listed).where(*wanted), after, limit)).all()
        body: Json = {"stacks": [_summary(call, each) for each in found]}
        if call.flag("with_count"):
            counting = sa.select(sa.func.count()).select_from(listed).where(*wanted)
            body["count"] = connection.scalar(counting)
    if found and len(found) == limit:
        body["links"] = [link(call.next_page(found[-1].id), "next")]
    return body


@routes.add("GET", "/stacks/detail", Role.READER, slow=True)
def list_stacks_in_detail(call: Call) -> Json:
    hidden = {*call.config.hidden_stack_tags}
    shown = (
        stack_details(StackView(call, each), with_outputs=False)
        for each in reversed(call.store.stacks(visible(call)))
    )
    return {"stacks": [each for each in shown if hidden.isdisjoint(each["tags"] or ())]}


def _conditions(call: Call, c: Any) -> Iterator[sa.ColumnElement[bool]]:
    if not call.flag("show_deleted"):
        yield c.deleted_at.is_(None)
    actions, statuses = states(
        call.values("action", "stack_action"), call.values("status", "stack_status")
    )
    yield any_of(c.action, actions)
    yield any_of(c.status, statuses)
    yield any_of(c.id, call.values("id"))
    yield any_of(c.name, call.values("name", "stack_name"))
    yield any_of(c.project_id, call.values("tenant"))
    yield any_of(c.owner, call.values("username", "stack_owner"))
    yield any_of(c.parent, call.values("owner_id", "parent"))
    yield any_of(c.reason, call.values("stack_status_reason"))

    def tagged(tags: Any) -> list[sa.ColumnElement[bool]]:
        # A tag holds no comma. LIKE would ignore case on SQLite.
        own = "," + sa.func.coalesce(c.tags, "", type_=sa.Text) + ","
        return [sa.func.replace(own, f",{tag},", "") != own for tag in tags[:_MOST_TAGS]]

    for name, joined in (("tags", sa.and_), ("tags_any", sa.or_)):
        if text := call.value(name):
            yield joined(*tagged(text.split(",")))
        if text := call.value(f"not_{name}"):
            yield ~joined(*tagged(text.split(",")))
    if not call.flag("show_hidden"):
        yield from (~each for each in tagged(call.config.hidden_stack_tags))


def _summary(call: Call, stack: Any) -> Json:
    summary = {
        "id": stack.id,
        "links": [link(call.url(stack.project_id, "stacks", stack.name, stack.id))],
        "stack_name": stack.name,
        "description": "",
        "stack_status": f"{stack.action}_{stack.status}",
        "stack_status_reason": stack_reason(stack.action, stack.status, stack.reason),
        "creation_time": timestamp(stack.created_at),
        "updated_time": timestamp(stack.updated_at),
        "deletion_time": timestamp(stack.deleted_at),
        "stack_owner": stack.owner,
        "parent": stack.parent,
        "stack_user_project_id": None,
        "tags": stack.tags.split(",") if stack.tags else None,
    }
    return {**summary, "project": stack.project_id} if call.caller.is_admin else summary
