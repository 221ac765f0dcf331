"""The secrets of a stack that the first release stored, which did not mark them all."""

import lzma
import shutil

import pytest

from tests.support.command import ROOT, hotplate, hotplate_json

STORED = ROOT / "tests/data/stored-secrets"
SECRETS = ("TOKEN-0002", "ROOTPASS-0002", "KEYFILE-0002")


@pytest.fixture(autouse=True)
def released_state(tmp_path, monkeypatch):
    for packed in STORED.glob("*.xz"):
        (tmp_path / packed.stem).touch(mode=0o600)
        (tmp_path / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    monkeypatch.setenv("HOTPLATE_HOME", str(tmp_path))


def test_show_masks_an_output_that_is_secret_by_its_destination():
    shown = hotplate("show", "old").output
    assert "plain: visible" in shown and SECRETS[0] not in shown
    assert hotplate_json("outputs", "old")["token"] == SECRETS[0]


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_plan_masks_the_values_that_are_replaced(tmp_path, format):
    folder = shutil.copytree(STORED, tmp_path / "templates")
    (folder / ".keys").mkdir()
    (folder / ".keys/deploy").write_text("another key file")
    inputs = "-t", folder / "destinations.yaml", "-Ptoken=another", "-Proot_password=other"
    planned = hotplate("plan", "old", *inputs, "--full", "--format", format).output
    assert "admin_pass" in planned and "metadata" in planned
    assert [each for each in SECRETS if each in planned] == []
