"""The language server of `hotplate lsp`.

A file that is half written is repaired until it parses, and is then checked as part of its stacks.
The cursor becomes a `Place`: a path into the file. `symbols` says what may be written at a place.
Completion offers all of those, and hover and go-to-definition take the one that is written there.
"""
