"""The use cases of a stage: all of a project's stacks, with one plan and one approval.

Only `request` reads files. `planning` and `running` work from what it has put in memory.
"""
