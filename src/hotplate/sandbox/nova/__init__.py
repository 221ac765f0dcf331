"""Nova. No guest runs: a server is a record. Importing a module adds its routes."""

from hotplate.sandbox.nova import actions, disks, flavors, groups, interfaces, keys, servers
from hotplate.sandbox.nova.api import service

__all__ = ["actions", "disks", "flavors", "groups", "interfaces", "keys", "servers", "service"]
