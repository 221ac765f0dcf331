"""The `OS::Glance::` types."""
