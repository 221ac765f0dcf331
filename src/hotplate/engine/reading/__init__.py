"""Reads a stack's state and its objects in the cloud. Nothing here changes either."""
