"""Whose metadata the holder of an AWS::IAM::AccessKey may read."""

from __future__ import annotations

from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState
from hotplate.store.store import Store

ACCESS_KEY = "AWS::IAM::AccessKey"


def opened_by(store: Store, stack: Stack, key: ResourceState, name: str) -> ResourceState | None:
    """The key's sibling of this name, if each policy that the key's user names allows it."""
    rows = store.children(stack.id, key.parent)
    siblings = {row.address.name: row for row in rows if row.current and not row.blank}
    owner = key.contents.properties["UserName"]
    user = next((row for row in rows if row.physical_id == owner), None)
    if user is None:
        return None
    # As in Heat, a policy that is written out in AWS's own language means nothing.
    for policy in user.contents.properties.get("Policies", ()):
        if isinstance(policy, str):
            by_id = (row for row in rows if row.physical_id == policy)
            row = siblings.get(policy) or next(by_id, None)
            if row is None or name not in row.contents.properties.get("AllowedResources", ()):
                return None
    return siblings.get(name)
