"""The `OS::Cinder::` types."""
