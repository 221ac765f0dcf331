"""Neutron, as the lab runs it."""
