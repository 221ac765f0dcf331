"""The `AWS::` types."""
