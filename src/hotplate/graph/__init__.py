"""The picture of a stack or a template: its resources, and what each waits for.

`written` makes one from files and `deployed` from a stack's rows. `diagrams` and `page` write it
out. The browser code in `static/` draws it, both in the console and in a standalone file.
"""
