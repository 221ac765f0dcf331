"""The drivers of the OS::Octavia types."""
