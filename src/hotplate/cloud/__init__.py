"""One REST port for every driver, with a real OpenStack or the sandbox behind it."""
