"""Logging in to the lab."""

from functools import cache

import pytest


def lab_cloud(lab, account="demo"):
    """A transport for one of the lab's accounts, given the `lab` fixture."""
    return _log_in(lab["OS_CLIENT_CONFIG_FILE"], account)


@cache
def _log_in(clouds_file, account):
    from hotplate.cloud.openstack import open_cloud

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OS_CLIENT_CONFIG_FILE", clouds_file)
        return open_cloud(account)
