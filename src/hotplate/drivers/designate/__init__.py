"""The drivers of the OS::Designate types."""

from hotplate.drivers.base import Driver
from hotplate.drivers.designate.zones import RecordSet, Zone

DRIVERS: dict[str, Driver] = {
    "OS::Designate::RecordSet": RecordSet(),
    "OS::Designate::Zone": Zone(),
}
