"""The `OS::Aodh::` types that can be tested on the lab.

Aodh has dropped threshold alarms, and the lab has no Gnocchi. That leaves a composite alarm only
Prometheus rules, which Aodh refuses there once it has stored any Prometheus alarm.
"""

from hotplate.drivers.aodh import alarms

DRIVERS = {
    "OS::Aodh::EventAlarm": alarms.EventAlarm(),
    "OS::Aodh::LBMemberHealthAlarm": alarms.LBMemberHealthAlarm(),
    "OS::Aodh::PrometheusAlarm": alarms.PrometheusAlarm(),
}
