"""Cinder, with the backup service that the lab lacks. Importing a module adds its routes."""

from hotplate.cloud.sandbox.cinder import copies, types, volumes
from hotplate.cloud.sandbox.cinder.api import service

__all__ = ["copies", "service", "types", "volumes"]
