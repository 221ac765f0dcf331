"""The `OS::Aodh::` types."""
