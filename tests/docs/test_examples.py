"""Each stack of examples/ has no finding, and deploys and deletes on the sandbox.

The project among them has its tests in tests/stages.
"""

import pytest

from tests.support.command import ROOT, hotplate, hotplate_json, up

EXAMPLES = sorted({path.parent for path in ROOT.glob("examples/*/main.yaml")})


@pytest.mark.parametrize("folder", EXAMPLES, ids=lambda folder: folder.name)
def test_an_example_is_sound(folder):
    assert "no findings" in hotplate("check", folder, "--strict").output
    stack = up(folder / "main.yaml")
    assert stack["status"] == "CREATE_COMPLETE"
    assert stack["outputs"] and not stack["output_errors"]
    assert hotplate_json("down", "demo", "--yes")["status"] == "DELETE_COMPLETE"
