"""Values for the parameters that have none, guessed from their names and constraints."""

import re
from contextlib import suppress

from hotplate.language.diagnostics import TemplateError

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"

# The first pattern that is found in the name, in lower case, decides. {n} counts the parameters,
# and <name> is the id of a resource in surroundings.yaml.
_BY_NAME = {
    r"pool_id$|^pool$": "<pool>",
    r"^(instance|server)_(uu)?id$": "<server>",
    r"^volume_(uu)?id$": "<volume>",
    r"^floating_?ip_id$": "<floating_ip>",
    r"^affinity_group$": "<server_group>",
    r"cidr|whitelist": "172.20.{n}.0/24",
    r"mac(_address)?$": "fa:16:3e:00:00:{n:02x}",
    r"(_ip|ipaddr(ess)?|_ip_addr(ess)?|vip)(_\d+)?$|dns_(name)?server": "10.0.9.{n}",
    r"^pub(lic)?_(ssh_)?keys?$|ssh_keys": PUBLIC_KEY,
    r"size$": "1",
    r"^ceph.*key$": "A" * 38 + "==",
    r"email": "admin@example.com",
    r"url$": "http://stand-in.invalid/",
    r"port$": "8080",
    r"(public|external)_?net(work)?_?(id)?$": "public",
    r"^(private_|fixed_|internal_)?(sub_?net(work)?)(_id)?$": "private-subnet",
    r"^(private_|fixed_|internal_)?net(work)?(_id)?$": "private",
    r"sec(urity)?_?group(?!_name)": "default",
    r"availability_zone": "nova",
}
_BY_TYPE = {"number": [1, 2, 10, 1024], "boolean": [False], "json": [{}]}
_FALLBACKS = ("standin", "Standin1", "standin.example.com", "Stand-in.Pa55word", "1", "10.0.0.9")


def stand_ins(parameters, given=()):
    """For each of the parameters that has no default and is not `given`."""
    lacking = (each for each in parameters if not each.has_default and each.name not in given)
    return {each.name: _stand_in(each, n % 250 + 1) for n, each in enumerate(lacking)}


def _stand_in(parameter, n):
    for value in _candidates(parameter, n):
        with suppress(TemplateError):
            parameter.parse(value)
            return value
    raise LookupError(f"no stand-in satisfies the constraints of {parameter.name}")


def _candidates(parameter, n):
    for constraint in parameter.constraints:
        if constraint.key == "allowed_values":
            yield from constraint.allowed
        elif constraint.key == "range":
            yield constraint.max if constraint.min is None else constraint.min or 1
    name = parameter.name.lower()
    yield from _BY_TYPE.get(parameter.type, ())
    yield from (
        value.format(n=n) for pattern, value in _BY_NAME.items() if re.search(pattern, name)
    )
    yield name.replace("_", "-")
    yield from _FALLBACKS
