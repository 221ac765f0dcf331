"""Octavia. Importing a module adds its routes to `service`."""

from hotplate.cloud.sandbox.octavia import balancers, offerings
from hotplate.cloud.sandbox.octavia.api import service

__all__ = ["balancers", "offerings", "service"]
