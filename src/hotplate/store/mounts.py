"""Keeps SQLite off network file systems.

Its write-ahead log is coordinated through shared memory, so two machines that open one file
would both write, and damage it.
"""

from __future__ import annotations

import os
from pathlib import Path

import psutil

from hotplate.store.database import StoreError

# As Linux and macOS name them, without `fuse.`. The folders that a host shares with its virtual
# machine (9p, virtiofs) are left out, since some containers have no other kind.
_NETWORK_TYPES = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "sshfs"}
    | {"ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs", "gfs2", "ocfs2"}
    | {"s3fs", "gcsfuse", "rclone", "juicefs"}
)


def refuse_network_folder(folder: Path) -> None:
    """Raise `StoreError` if the folder, which need not exist yet, is on a network file system."""
    types = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    real = Path(os.path.realpath(folder))
    kind = next((types[each] for each in (real, *real.parents) if each in types), "")
    if kind.removeprefix("fuse.") in _NETWORK_TYPES:
        raise StoreError(
            f"{folder} is on a network file system ({kind}), where SQLite can damage the state",
            "Move the folder to a local disk, and name it in HOTPLATE_HOME. To share stacks "
            "between machines, name a bucket or PostgreSQL in HOTPLATE_DATABASE_URL.",
        )
