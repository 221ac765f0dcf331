"""The `OS::Aodh::` types that can be tested on the lab.

Aodh has dropped threshold alarms, and the lab has no Gnocchi. That leaves a composite alarm only
Prometheus rules, which Aodh refuses there once it has stored any Prometheus alarm.
"""
