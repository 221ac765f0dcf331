"""Turns a request into a checked and planned operation. Nothing here changes anything."""
