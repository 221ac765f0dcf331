"""Two large public trees, through their whole lives. `make rehearse-trees` runs this."""

import json
import os
import re
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.check import MAGNUM_ON
from hotplate.engine.signaling.endpoint import SignalEndpoint
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.server.config import Config
from hotplate.server.stack_domain import StackDomain
from tests.contract.harness import Wire
from tests.rehearsal.releasing import releasing
from tests.rehearsal.stand_ins import stand_ins
from tests.support.clouds import lab_cloud
from tests.support.world import World, bundle_of

CLUSTER = {
    "is_cluster_stack": "true",
    "server_image": "cirros",
    "master_image": "cirros",
    "minion_image": "cirros",
    "master_flavor": "m1.tiny",
    "minion_flavor": "m1.tiny",
    "fixed_subnet_cidr": "10.88.0.0/24",
    "boot_volume_size": 0,
    "etcd_volume_size": 1,
    "docker_volume_size": 1,
    "boot_volume_type": "__DEFAULT__",
    "etcd_volume_type": "__DEFAULT__",
    "docker_volume_type": "__DEFAULT__",
    "nodes_affinity_policy": "soft-anti-affinity",
}
GENERATED = re.compile(r"Password|[Kk]ey|Secret|Credential|Token|Cookie|Hash|Image|FSID|RootStack")


@pytest.fixture
def trees():
    return Path(os.environ["HOTPLATE_TEST_TREES"])


def servers(world):
    rows = world.rows().items()
    return {
        address: row.physical_id
        for address, row in rows
        if row.canonical_type == "OS::Nova::Server"
    }


def live_a_cluster(world, trees):
    drivers = trees / "magnum22/magnum/drivers"
    bundle = bundle_of(
        drivers / "k8s_fedora_coreos_v1/templates/kubecluster.yaml",
        environments=[
            drivers / f"common/templates/environments/{e}.yaml" for e in MAGNUM_ON.split()
        ],
    )
    declared = Program(bundle, Limits()).root.parameters
    given = stand_ins(declared.values()) | {k: v for k, v in CLUSTER.items() if k in declared}
    with releasing(world) as released:
        try:
            outputs = world.deploy(bundle._replace(parameters=given))
            assert len(outputs["kube_masters"]) == len(outputs["kube_minions"]) == 1
            assert {each.partition("/")[0] for each in released} >= {"kube_masters", "kube_minions"}
            first = servers(world)

            private = world.deploy(None, {"number_of_minions": 2})["kube_minions_private"]
            assert len(private) == 2
            assert servers(world).items() > first.items()

            # Magnum names the node that is to go by its server's id.
            (oldest,) = (id for at, id in first.items() if at.startswith("kube_minions"))
            smaller = {"number_of_minions": 1, "minions_to_remove": oldest}
            assert world.deploy(None, smaller)["kube_minions_private"] == private[1:]
            assert len(servers(world)) == 2
        finally:
            if world.store.find("demo"):
                deleted = world.down()
                assert deleted.succeeded, deleted.stack.reason


def test_magnum_on_the_sandbox(trees, tmp_path):
    with closing(World(tmp_path)) as world:
        live_a_cluster(world, trees)
        assert world.sandbox.objects() == []


def test_magnum_on_the_lab(trees, lab_extras, tmp_path):
    cloud = lab_cloud(lab_extras)
    domain = Config(
        stack_domain="heat",
        stack_domain_admin="heat_domain_admin",
        stack_domain_admin_password="secret",
    )
    with closing(World(tmp_path, wire := Wire(cloud))) as world:
        world.engine.endpoint = SignalEndpoint("http://127.0.0.1:9", StackDomain(cloud, domain))
        live_a_cluster(world, trees)
    assert wire.survivors() == []


def test_tripleo_on_the_sandbox(trees, tmp_path):
    tree = trees / "tripleo-heat-templates-18.0.0"
    registry = tree / "overcloud-resource-registry-puppet.yaml"
    bundle = bundle_of(tree / "overcloud.yaml", environments=[registry])
    with closing(World(tmp_path)) as world:
        outputs = world.deploy(with_defaults(bundle))
        assert "keystone_public_api" in outputs["EnabledServices"]["Controller"]
        assert world.plan() == {}
        assert world.down().succeeded
        assert world.sandbox.objects() == []


def with_defaults(bundle):
    """With stand-ins for the passwords, keys and images that TripleO's own client generates."""
    program = Program(bundle, Limits())
    declared = (each for template in program.templates() for each in template.parameters.values())
    generated = (each for each in declared if GENERATED.search(each.name))
    defaults = stand_ins(generated, program.environment.parameter_defaults)
    files = {**bundle.files, "stand-ins.yaml": json.dumps({"parameter_defaults": defaults})}
    return bundle._replace(files=files, environments=(*bundle.environments, "stand-ins.yaml"))
