"""The drivers of the OS::Designate types."""
