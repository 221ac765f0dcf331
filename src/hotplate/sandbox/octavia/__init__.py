"""Octavia. Importing a module adds its routes to `service`."""

from hotplate.sandbox.octavia import balancers, offerings
from hotplate.sandbox.octavia.api import service

__all__ = ["balancers", "offerings", "service"]
