"""Objects that everybody, or every project, may use."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hotplate.catalog.relations import maps_in
from hotplate.check.model import CheckModel, Resource
from hotplate.check.security.exposure import is_everybody
from hotplate.language.diagnostics import Diagnostic

# An element of a Swift ACL that admits any referrer, or any user of any project.
_ANYBODY = re.compile(r"\.(r|ref|referer|referrer)\s*:\s*\*|\*:\*")
_CONTAINER_ACLS = {"X-Container-Read": "read", "X-Container-Write": "write to"}
# By type, a property and the values of it that share. A flavor or a volume type is meant for all.
_SHARING = {
    **dict.fromkeys(
        [
            "OS::Neutron::AddressScope",
            "OS::Neutron::FirewallPolicy",
            "OS::Neutron::FirewallRule",
            "OS::Neutron::Net",
            "OS::Neutron::ProviderNet",
            "OS::Neutron::QoSPolicy",
            "OS::Neutron::SubnetPool",
        ],
        ("shared", (True,)),
    ),
    "OS::Glance::WebImage": ("visibility", ("public", "community")),
    "OS::Manila::Share": ("is_public", (True,)),
    "OS::Neutron::RBACPolicy": ("target_tenant", ("*",)),
}


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for container in model.of_type("OS::Swift::Container"):
        for name, access in _CONTAINER_ACLS.items():
            elements = str(container.properties.get(name)).split(",")
            if any(_ANYBODY.fullmatch(each.strip()) for each in elements):
                yield _public(container, name, access)
    for bucket in model.of_type("AWS::S3::Bucket"):
        if bucket.properties.get("AccessControl") in ("PublicRead", "PublicReadWrite"):
            yield _public(bucket, "AccessControl", "read")
    for share in model.of_type("OS::Manila::Share"):
        yield from _open_rules(share)
    for each in model.of_type(*_SHARING):
        name, sharing = _SHARING[each.type]
        if each.properties.get(name) in sharing:
            yield _shared(each, name)


def _public(container: Resource, name: str, access: str) -> Diagnostic:
    message = f"everybody can {access} the container {container.label}"
    advice = "Name the projects that may, or hand out temporary URLs."
    return container.error("public-container", message, (name,), advice)


def _open_rules(share: Resource) -> Iterator[Diagnostic]:
    for index, rule in maps_in(share.properties.get("access_rules")):
        addresses = rule.get("access_to") if rule.get("access_type") == "ip" else None
        if addresses and is_everybody(addresses):
            message = f"every address can mount the share {share.label}"
            path = ("access_rules", index, "access_to")
            yield share.error("public-share", message, path, "Let in only those that need it.")


def _shared(resource: Resource, name: str) -> Diagnostic:
    verb = "shares its object" if resource.type.endswith("RBACPolicy") else "is shared"
    message = f"{resource.label} {verb} with every project of the cloud"
    return resource.error(
        "shared-with-all", message, (name,), "Share it only with those that need it."
    )
