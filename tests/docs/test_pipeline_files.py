"""The CI files of the manual's pipeline are what GitHub and GitLab accept."""

import subprocess
import sys

import pytest

from tests.support.pipeline import write_repository


@pytest.mark.parametrize(
    ("schema", "pattern"), [("github-workflows", ".github/workflows/*"), ("gitlab-ci", ".gitlab-*")]
)
def test_the_schema_accepts_them(tmp_path, schema, pattern):
    write_repository(tmp_path)
    files = sorted(tmp_path.glob(pattern))
    assert files
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
    checked = subprocess.run([*command, *files], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
