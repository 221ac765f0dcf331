"""The picture of a stack or a template: its resources, and what each waits for.

`written` makes one from files, `deployed` from a stack's rows, and `planned` from a plan.
`diagrams` and `page` write it out. The scripts in `static/` draw it, in the console and in a file.
"""
