"""The `OS::Swift::` types."""
