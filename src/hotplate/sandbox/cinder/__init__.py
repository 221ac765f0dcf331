"""Cinder, with the backup service that the lab lacks. Importing a module adds its routes."""

from hotplate.sandbox.cinder import copies, types, volumes
from hotplate.sandbox.cinder.api import service

__all__ = ["copies", "service", "types", "volumes"]
