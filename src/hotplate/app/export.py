"""export: what a stack was deployed from, as files."""

from __future__ import annotations

from pathlib import Path

from hotplate.engine.engine import Engine
from hotplate.language.program import Program
from hotplate.project.exporting import Export, exported, write_export
from hotplate.state.records import Stack


def export(engine: Engine, stack: Stack, revision: int, folder: Path, *, secrets: bool) -> Export:
    """Write one of the stack's revisions into a folder that is new or empty."""
    program = Program(engine.store.bundle(stack.id, revision), engine.limits)
    files = exported(program, secrets=secrets)
    write_export(files, folder, private=secrets)
    return files
