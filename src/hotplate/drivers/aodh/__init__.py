"""The `OS::Aodh::` types. Aodh has dropped threshold alarms, and those of Gnocchi need Gnocchi."""

from hotplate.drivers.aodh import alarms

DRIVERS = {
    "OS::Aodh::CompositeAlarm": alarms.CompositeAlarm(),
    "OS::Aodh::EventAlarm": alarms.EventAlarm(),
    "OS::Aodh::LBMemberHealthAlarm": alarms.LBMemberHealthAlarm(),
    "OS::Aodh::PrometheusAlarm": alarms.PrometheusAlarm(),
}
