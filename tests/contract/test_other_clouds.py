"""The cases of the common types, on the lab as `tools/proxy.py` disguises it.

By default each cloud gets one case. `make test-clouds` gives it all of them.
"""

import json
import os
import re
import secrets
from contextlib import contextmanager

import pytest

from hotplate.cloud.transport import Request
from hotplate.engine.preparing.prepared import RefusedError
from tests.contract.harness import CASES, Wire, ids_in, template_of
from tests.contract.stacks import Stack
from tests.contract.test_cases import live_on
from tests.support.clouds import lab_cloud
from tools.proxy import CLOUDS, Proxy

COMMON = [
    "cinder-volumes",
    "designate",
    "neutron-core",
    "neutron-routing",
    "neutron-trunk",
    "nova-networks",
    "nova-server",
    "octavia-balancer",
    "swift-barbican",
]
SHORT_PASS = [("queens", "nova-server"), ("yoga", "cinder-volumes"), ("flaky", "neutron-core")]
FULL_PASS = [(cloud, name) for cloud in sorted(CLOUDS) for name in COMMON]  # the slowest first
RELEASES = [
    "queens",
    "rocky",
    "stein",
    "train",
    "ussuri",
    "yoga",
    "zed",
    "flaky",
]  # the last is new


@pytest.mark.parametrize(
    ("kind", "name"), FULL_PASS if os.environ.get("HOTPLATE_TEST_ALL_CLOUDS") else SHORT_PASS
)
def test_through_the_proxy(kind, name, lab_extras, tmp_path):
    case, direct = with_names_of_its_own(CASES[name]), lab_cloud(lab_extras)
    lacking = {
        release: changes
        for release, changes in case.get("before", {}).items()
        if RELEASES.index(kind) < RELEASES.index(release.lower())
    }
    # A late create lands when the operation has ended, so that no run depends on a race.
    quirks = [each._replace(late=each.late and 3600) for each in CLOUDS[kind]]
    with Proxy(direct, lambda: quirks) as proxy, proxied(direct, proxy) as wire:
        if lacking:
            refused = refusals(case, wire, tmp_path / "refused")
            at_once = [name for name, changes in lacking.items() if "resources." in str(changes)]
            assert all(f"OpenStack {release} or later" in refused for release in at_once)
            assert proxy.created == []
        for changes in lacking.values():
            change(case, changes)
        live_on(wire, case, direct, tmp_path, land_late_calls=proxy.land_late_calls)
    figures = f"{len(wire.created)} objects made and gone; {dict(troubles(proxy))}"
    print(figures)  # noqa: T201 (`make test-clouds` shows it)
    if kind == "flaky":
        assert any(each.drop for each in proxy.strikes)


@contextmanager
def proxied(direct, proxy):
    """A wire through the proxy. At the end nothing that a service has made may be left."""
    cloud = direct
    for service, url in proxy.endpoints.items():
        cloud = cloud.redirected(service, url)
    wire = Wire(cloud)
    wire.settle_seconds = 1
    yield wire
    wire.inner, wire.created = direct, []
    for service, path, body in proxy.created:
        wire.created += [(Request(service, "POST", path), id) for id in ids_in(body)]
    assert wire.survivors() == []


def troubles(proxy):
    for quirk, count in proxy.strikes.items():
        if quirk.drop or quirk.status >= 500:
            yield f"{quirk.method or 'any'} {quirk.status or 'lost'}", count


def with_names_of_its_own(case):
    """Some names are unique in a project, and the same case may be running beside this one."""
    suffix = secrets.token_hex(3)
    return json.loads(re.sub("[Cc]ontract", lambda match: match[0] + suffix, json.dumps(case)))


def change(case, changes):
    for path, value in changes.items():
        *above, last = (int(step) if step.isdecimal() else step for step in path.split("."))
        holder = case
        for step in above:
            holder = holder[step]
        if value is None:
            del holder[last]
        else:
            holder[last] = value


def refusals(case, wire, folder):
    with Stack(wire, folder) as stack:
        try:
            stack.world.prepare(json.dumps(template_of(case["resources"])))
        except RefusedError as error:
            return " ".join(each.message for each in error.diagnostics)
    return ""
