"""The repository that docs/pipeline.md describes."""

import re

from tests.support.command import ROOT

_NAMED_BLOCK = re.compile(r"^```\w+\n# (\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def write_repository(folder):
    """Write each block of the page that starts with a file's name."""
    for name, text in _NAMED_BLOCK.findall((ROOT / "docs/pipeline.md").read_text()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
