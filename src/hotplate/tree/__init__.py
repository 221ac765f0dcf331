"""The tree of a root stack: scopes, the nodes in them, and the edges between those.

Check, plan and deploy walk the same tree. They differ only in the `Facts` that answer for
resources, and in when they `resolve` a node and `expand` it into a scope of its own.
"""
