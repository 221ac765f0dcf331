"""The drivers of the OS::Octavia types."""

from hotplate.drivers.base import Driver
from hotplate.drivers.octavia import balancers, offerings

DRIVERS: dict[str, Driver] = {
    "OS::Octavia::AvailabilityZone": offerings.AvailabilityZone(),
    "OS::Octavia::AvailabilityZoneProfile": offerings.AvailabilityZoneProfile(),
    "OS::Octavia::Flavor": offerings.Flavor(),
    "OS::Octavia::FlavorProfile": offerings.FlavorProfile(),
    "OS::Octavia::HealthMonitor": balancers.HealthMonitor(),
    "OS::Octavia::L7Policy": balancers.L7Policy(),
    "OS::Octavia::L7Rule": balancers.L7Rule(),
    "OS::Octavia::Listener": balancers.Listener(),
    "OS::Octavia::LoadBalancer": balancers.LoadBalancer(),
    "OS::Octavia::Pool": balancers.Pool(),
    "OS::Octavia::PoolMember": balancers.PoolMember(),
    "OS::Octavia::Quota": offerings.Quota(),
}
