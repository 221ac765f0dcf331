"""All that reads or writes the user's files: sources, `hotplate.toml`, discovery and fixes."""
