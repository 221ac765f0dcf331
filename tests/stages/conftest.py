import shutil
import textwrap
from pathlib import Path

import pytest

from tests.support.command import ROOT, write

PASSWORD = "correct-horse-battery"


class Project:
    """The working directory, with a hotplate.toml in it."""

    def toml(self, text):
        Path("hotplate.toml").write_text(textwrap.dedent(text).lstrip("\n"))

    def template(self, name, text):
        write(Path(), name, text)

    def edit(self, name, old, new):
        text = Path(name).read_text()
        assert old in text
        Path(name).write_text(text.replace(old, new))

    def line_of(self, text):
        lines = Path("hotplate.toml").read_text().split("\n")
        return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project()


@pytest.fixture
def shop(project, tmp_path, monkeypatch):
    """A copy of the example, with its password set."""
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    return project
