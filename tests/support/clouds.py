"""Logging in to the lab."""

import asyncio
import uuid
from contextlib import contextmanager
from functools import cache

import pytest

from hotplate.cloud.client import Cloud


def lab_cloud(lab, account="demo"):
    """A transport for one of the lab's accounts, given the `lab` fixture."""
    return _log_in(lab["OS_CLIENT_CONFIG_FILE"], account)


@cache
def _log_in(clouds_file, account):
    from hotplate.cloud.openstack import open_cloud

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OS_CLIENT_CONFIG_FILE", clouds_file)
        return open_cloud(account)


@contextmanager
def fresh_project(lab, prefix):
    """The openrc variables of the user `demo` in a new project, which is deleted afterwards."""

    def admin(method, path, body=None, service="identity", **params):
        call = Cloud(lab_cloud(lab, "admin")).request(service, method, path, body, params=params)
        return asyncio.run(call).body

    name = f"{prefix}-{uuid.uuid4().hex[:8]}"
    project = admin("POST", "/projects", {"project": {"name": name}})["project"]["id"]
    role = admin("GET", "/roles", name="member")["roles"][0]["id"]
    admin("PUT", f"/projects/{project}/users/{lab_cloud(lab).user_id}/roles/{role}")
    login = {"USERNAME": "demo", "PASSWORD": "secret", "USER_DOMAIN_ID": "default"}
    login |= {"AUTH_URL": lab["LAB_AUTH_URL"], "PROJECT_ID": project}
    try:
        yield {f"OS_{key}": value for key, value in login.items()}
    finally:
        groups = admin("GET", "/security-groups", None, "network", project_id=project)
        for group in groups["security_groups"]:
            admin("DELETE", f"/security-groups/{group['id']}", None, "network")
        admin("DELETE", f"/projects/{project}")
