"""SQLite is refused on a network file system. The table of mounts is the test's own."""

from types import SimpleNamespace

import psutil
import pytest

from tests.support.command import hotplate


@pytest.fixture
def list_in(tmp_path, monkeypatch):
    """Runs `list` with a home below `tmp_path`, where the mounts are pairs of path and type."""

    def run(home, *mounts):
        table = [
            SimpleNamespace(mountpoint=str(tmp_path / path), fstype=kind)
            for path, kind in [("/", "ext4"), *mounts]
        ]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
        return hotplate("list", env={"HOTPLATE_HOME": str(tmp_path / home)}, status=None)

    return run


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs"])
def test_a_home_on_the_network_is_refused_before_anything_is_made(tmp_path, list_in, kind):
    result = list_in("net/me/state", ("net", "autofs"), ("net", kind))
    assert result.exit_code == 1
    assert f"network file system ({kind})" in result.stderr
    assert not (tmp_path / "net").exists()


def test_a_link_is_followed(tmp_path, list_in):
    (tmp_path / "link").symlink_to(tmp_path / "net/me")
    assert "network file system" in list_in("link", ("net", "nfs")).stderr


@pytest.mark.parametrize("home", ["network", "net/scratch/me"])
def test_a_local_disk_beside_or_inside_a_network_mount_will_do(list_in, home):
    assert list_in(home, ("net/scratch", "xfs"), ("net", "nfs")).exit_code == 0
