"""Documents with positions, templates, environments, values, types and functions."""
