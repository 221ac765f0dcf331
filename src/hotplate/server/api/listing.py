"""The list of stacks."""

from __future__ import annotations

from hotplate.server.api.call import Call, Json, states
from hotplate.server.api.errors import forbidden
from hotplate.server.api.routing import Role, Routes
from hotplate.server.api.showing import stack_details
from hotplate.server.api.stack_views import StackView, link, timestamp
from hotplate.server.api.wording import stack_reason
from hotplate.store.listing import ListedStack, StackQuery, live_stacks

routes = Routes()

_SORTABLE = {
    "stack_name": "name",
    "stack_status": "status",
    "creation_time": "created_at",
    "updated_time": "updated_at",
}


@routes.add("GET", "/stacks", Role.READER)
def list_stacks(call: Call) -> Json:
    if call.flag("global_tenant") and not call.caller.is_admin:
        raise forbidden()
    page, query = call.page(_SORTABLE), _query(call)
    found = query.page(call.store.database, page)
    body: Json = {"stacks": [_summary(call, each) for each in found]}
    if call.flag("with_count"):
        body["count"] = query.count(call.store.database)
    if found and len(found) == page.limit:
        body["links"] = [link(call.next_page(found[-1].id), "next")]
    return body


@routes.add("GET", "/stacks/detail", Role.READER, slow=True)
def list_stacks_in_detail(call: Call) -> Json:
    hidden = {*call.config.hidden_stack_tags}
    shown = (
        stack_details(StackView(call, each), with_outputs=False)
        for each in reversed(live_stacks(call.store, call.project))
    )
    return {"stacks": [each for each in shown if hidden.isdisjoint(each["tags"] or ())]}


def _query(call: Call) -> StackQuery:
    def tags(name: str) -> list[str]:
        return text.split(",") if (text := call.value(name)) else []

    actions, statuses = states(
        call.values("action", "stack_action"), call.values("status", "stack_status")
    )
    return StackQuery(
        call.project,
        with_nested=call.flag("show_nested"),
        with_deleted=call.flag("show_deleted"),
        choices={
            "action": actions,
            "status": statuses,
            "id": call.values("id"),
            "name": call.values("name", "stack_name"),
            "project_id": call.values("tenant"),
            "owner": call.values("username", "stack_owner"),
            "parent": call.values("owner_id", "parent"),
            "reason": call.values("stack_status_reason"),
        },
        all_tags=tags("tags"),
        any_tag=tags("tags_any"),
        not_all_tags=tags("not_tags"),
        not_any_tag=tags("not_tags_any"),
        hidden_tags=() if call.flag("show_hidden") else call.config.hidden_stack_tags,
    )


def _summary(call: Call, stack: ListedStack) -> Json:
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
