import sys
from pathlib import Path

import pytest

from tests.support.needs import need


@pytest.fixture
def ansible(monkeypatch, tmp_path):
    """The folder of the real programs, set up so that they connect to no host."""
    folder = Path(sys.executable).parent
    need((folder / "ansible-playbook").exists(), "ansible-core is not installed")
    (tmp_path / "ansible.cfg").write_text("[defaults]\ntransport = local\n")
    monkeypatch.setenv("ANSIBLE_CONFIG", str(tmp_path / "ansible.cfg"))
    monkeypatch.setenv("ANSIBLE_HOME", str(tmp_path / "ansible"))
    monkeypatch.setenv("ANSIBLE_REMOTE_TMP", str(tmp_path / "ansible"))
    monkeypatch.setenv("ANSIBLE_PYTHON_INTERPRETER", sys.executable)
    return folder
