"""Makes a template of cloud objects that exist. It only reads the cloud.

`listing` reads the project, and `owners` finds what a stack already has. The module of each
service turns objects into `drafts` of resources, `selection` chooses among those, and `template`
gives them names and ties them together.
"""
