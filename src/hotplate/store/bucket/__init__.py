"""State in an S3 bucket. "State in a bucket" in docs/architecture.md argues the protocol."""
