"""A small driver for each resource type, loaded when a template first uses its service."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from hotplate.drivers.base import Driver


def driver_for(type_name: str) -> Driver | None:
    """`OS::Neutron::Net` is in the `DRIVERS` of the package `neutron`, `AWS::...` in `aws`."""
    vendor, _, rest = type_name.partition("::")
    package = rest.partition("::")[0] if vendor == "OS" else vendor
    return _drivers_of(package.lower()).get(type_name)


@cache
def _drivers_of(package: str) -> Mapping[str, Driver]:
    module = f"{__name__}.{package}"
    if not package.isidentifier() or find_spec(module) is None:
        return {}
    drivers: Mapping[str, Driver] = getattr(import_module(module), "DRIVERS", {})
    return drivers
