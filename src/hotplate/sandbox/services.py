"""The modules of this package that define a `service`, in the order in which they are seeded."""

MODULES: list[str] = [
    "neutron",
    "glance",
    "cinder",
    "nova",
    "keystone",
    "swift",
    "barbican",
    "aodh",
    "octavia",
    "designate",
]
