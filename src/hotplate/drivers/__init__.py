"""A small driver for each resource type, loaded when a template first uses its service."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path

from hotplate.drivers.base import DRIVER_CLASSES, Driver


@cache
def driver_for(type_name: str) -> Driver | None:
    """The type's driver, or None if it has none.

    The driver of `OS::Neutron::Net` is in any module of `neutron/`, and that of an `AWS::` type is
    in `aws/`. Importing the module registers it.
    """
    vendor, _, rest = type_name.partition("::")
    service = rest.partition("::")[0] if vendor == "OS" else vendor
    _import_drivers(service.lower())
    driver_class = DRIVER_CLASSES.get(type_name)
    return driver_class() if driver_class else None


@cache
def _import_drivers(package: str) -> None:
    if package.isidentifier():
        for file in sorted(Path(__file__).parent.glob(f"{package}/[a-z]*.py")):
            import_module(f"{__name__}.{package}.{file.stem}")
