"""Nova. No guest runs: a server is a record."""
