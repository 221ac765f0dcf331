"""The `OS::Manila::` types."""
