"""Reads Heat's stacks, and takes them over."""
