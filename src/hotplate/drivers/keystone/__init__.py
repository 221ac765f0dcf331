"""The `OS::Keystone::` types."""
