"""The `OS::Barbican::` types."""
