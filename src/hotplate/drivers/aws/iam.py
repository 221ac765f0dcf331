"""Users and their access keys, with which a guest calls hotplate."""

from __future__ import annotations

from collections.abc import Mapping, Set

from hotplate.drivers.base import Driver, HeatRecord, Resource, ResourceError
from hotplate.drivers.heat import access
from hotplate.drivers.heat.values import Named
from hotplate.language.values import Properties, Value


class AccessKey(Driver, type="AWS::IAM::AccessKey"):
    outside_effect = False
    secret_attributes = frozenset({"SecretAccessKey"})

    def transports(self, properties: Properties) -> Mapping[str, Value]:
        return {"UserName": "POLL_SERVER_CFN"}

    async def create(self, resource: Resource) -> None:
        user = resource.host.peer(resource.properties["UserName"])
        if user is None or user.type.name != "AWS::IAM::User":
            raise ResourceError("UserName must refer to an AWS::IAM::User of this template")
        resource.id = access.ensure_pass(resource).id

    async def inherit(self, resource: Resource, heat_record: HeatRecord) -> None:
        """Issue a new key. Heat does not give the secret away, so guests need the new one."""
        resource.reference = access.ensure_pass(resource).id

    async def read(self, resource: Resource, names: Set[str]) -> Mapping[str, Value]:
        secret = access.pass_of(resource).secret
        return {"SecretAccessKey": secret, "UserName": resource.properties["UserName"]}


class User(Named, type="AWS::IAM::User"):
    """A list of policies, which guest/access_keys.py reads."""
