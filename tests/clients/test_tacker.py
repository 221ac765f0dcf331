"""Tacker's own client learns the same from `hotplate serve` as from Heat. `make tacker` runs it."""

import json
import subprocess
import uuid
from pathlib import Path

import pytest

from tests.support.clouds import lab_cloud
from tests.support.serving import serving_the_lab

LIFECYCLE = Path(__file__).parent / "tacker/lifecycle.py"


@pytest.mark.timeout(1800)
def test_a_vnf_has_the_same_life_on_both_engines(lab, tacker_python, tmp_path):
    def life_on(engine, url):
        endpoint = f"{url}/v1/{lab_cloud(lab).identity.project_id}"
        name = f"vnf-{uuid.uuid4()}"
        command = [tacker_python, LIFECYCLE, lab["LAB_AUTH_URL"], endpoint, name]
        run = subprocess.run(command, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        (tmp_path / f"{engine}.json").write_text(run.stdout)
        return json.loads(run.stdout)

    with serving_the_lab(lab, tmp_path) as service:
        ours = life_on("hotplate", service.config.url)
    heats = life_on("heat", lab["LAB_HEAT_URL"])
    for step in heats:
        assert {step: ours[step]} == {step: heats[step]}
    # Two engines could also agree by both doing nothing.
    servers = {
        step: [each["made by"] for each in ours[step]["resources"] if "metadata" in each]
        for step in ("scale_out", "scale_in", "heal")
    }
    assert sorted(servers["scale_out"]) == ["instantiate", "instantiate", "scale_out"]
    assert servers["scale_in"] == ["instantiate", "instantiate"]
    assert sorted(servers["heal"]) == ["heal", "instantiate"]
    for step in ("fail_to_scale_out", "fail_with_automatic_rollback"):
        assert ours[step]["zone to avoid"] == ["VDU2-1", "nova"]
    assert ours["terminate"]["by name"] == [None, None]
