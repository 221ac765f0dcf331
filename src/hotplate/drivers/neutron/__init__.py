"""The drivers of the OS::Neutron types."""
