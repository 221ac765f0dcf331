"""The `OS::Swift::` types."""

from hotplate.drivers.swift.container import Container

DRIVERS = {"OS::Swift::Container": Container()}
