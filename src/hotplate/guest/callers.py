"""Who is calling, by an EC2 signature or a token, and whose metadata that caller may read."""

from __future__ import annotations

import hmac
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from hotplate.drivers.heat.signing import DIGESTS, signature
from hotplate.state.records import Stack
from hotplate.state.resources import ResourceState
from hotplate.store.guest_keys import GuestKey
from hotplate.store.store import Store

ACCESS_KEY = "AWS::IAM::AccessKey"


class Call(NamedTuple):
    verb: str
    path: str  # from "/v1" on, and not quoted
    params: Mapping[str, str]
    token: str

    @property
    def key_id(self) -> str:
        return self.params.get("AWSAccessKeyId") or self.token.partition(".")[0]


def objection(call: Call, key: GuestKey) -> str | None:
    """Why the call does not prove that it comes from the holder of the key."""
    if not key.secret:
        return "its key is a Keystone user, who calls the Orchestration API"
    if "AWSAccessKeyId" not in call.params:
        return None if _same(call.token, f"{key.id}.{key.secret}") else "its token is wrong"
    params = call.params
    if params.get("SignatureVersion") != "2" or params.get("SignatureMethod") not in DIGESTS:
        return "it is not signed by version 2 of the EC2 signature"
    # The guest signed the URL that it was given, whatever a proxy has made of it since.
    root = urlsplit(key.url)
    expected = (
        signature(key.secret, call.verb, host, root.path + call.path, params)
        for host in {root.netloc, root.netloc.lower()}
    )
    if any(_same(params.get("Signature", ""), each) for each in expected):
        return None
    return f"its signature does not fit a {call.verb} to this URL"


def names_in(arn: str) -> tuple[str, str]:
    """The names of the stack and of the resource."""
    _, stack, _, _, resource = arn.split("/", 4)
    return unquote(stack), unquote(resource)


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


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
