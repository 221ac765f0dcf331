"""Takes a VNF through its life with Tacker's own code, and prints what Tacker learns, as JSON.

    python lifecycle.py AUTH_URL ORCHESTRATION_URL STACK_NAME

It runs in a Python that has Tacker. Every request is sent by Tacker's `HeatClient`, in the order in
which its OpenStack driver sends them, and the replies are read by that driver's helpers. An id is
printed as the step at which it first appeared, so that two runs can be compared.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import yaml
from tacker.sol_refactored.common.exceptions import StackOperationFailed
from tacker.sol_refactored.infra_drivers.openstack import heat_utils
from tacker.sol_refactored.infra_drivers.openstack.openstack import Openstack

HERE = Path(__file__).parent
TEMPLATE = yaml.safe_load((HERE / "vnf.yaml").read_text())
FILES = {name: (HERE / name).read_text() for name in ("VDU1.yaml", "VDU2.yaml")}
VDU2 = {"computeFlavourId": "m1.tiny", "vcImageId": "cirros", "locationConstraints": "nova"}
NFV = {
    "VDU": {
        "VDU1": {"computeFlavourId": "m1.tiny", "desired_capacity": 1},
        "VirtualStorage": {"vcImageId": "cirros"},
        "VDU2-0": VDU2,
        "VDU2-1": VDU2,
    },
    "CP": {"VDU1_CP1": {"network": "private"}},
}


def whole(template, **more):
    text = json.dumps(template, default=str)
    return {"template": text, "files": FILES, "parameters": {"nfv": NFV}, **more}


class Vnf:
    """One VNF instance. Each public method is a step of its life."""

    def __init__(self, client, name):
        self.client, self.driver = client, Openstack()
        self.name = self.stack = name
        self._born = {}

    def _vnfcs(self, vdu):
        """The VDU's servers, oldest first, each with the metadata that Tacker keeps for it."""
        resources = self.client.get_resources(self.stack)
        found = [
            self.driver._make_vnfc_metadata(server, resources)
            for server in heat_utils.get_server_reses(resources)
            if server["resource_name"] == vdu
        ]
        return sorted(found, key=lambda vnfc: vnfc["creation_time"])

    def _patch(self, nfv):
        fields = self.driver._update_fields(self.client, self.stack, {"parameters": {"nfv": nfv}})
        self.client.update_stack(self.stack, fields)

    def _create(self, fields):
        id = self.client.create_stack(fields | {"stack_name": self.name, "timeout_mins": 20})
        self.stack = f"{self.name}/{id}"
        return {"is found by name": self.client.get_stack_id(self.name) == id}

    def instantiate(self):
        return {"id before": self.client.get_stack_id(self.name)} | self._create(whole(TEMPLATE))

    def scale_out(self):
        self._patch({"VDU": {"VDU1": {"desired_capacity": 2}}})

    def scale_in(self):
        """Tacker takes the newest member out, where a group would choose its oldest."""
        newest = self._vnfcs("VDU1")[-1]
        self.client.mark_unhealthy(newest["parent_stack_id"], newest["parent_resource_name"])
        self._patch({"VDU": {"VDU1": {"desired_capacity": 1}}})

    def heal(self):
        [vnfc] = self._vnfcs("VDU1")
        self.client.mark_unhealthy(vnfc["stack_id"], "VDU1")
        self.client.mark_unhealthy(vnfc["stack_id"], "VirtualStorage")
        self._patch({})

    def fail_to_scale_out(self):
        """The lab has one host, so a second server of an anti-affinity group fits nowhere."""
        second = json.dumps(TEMPLATE["resources"]["VDU2-0"]).replace("VDU2-0", "VDU2-1")
        resources = TEMPLATE["resources"] | {"VDU2-1": json.loads(second)}
        fields = whole(TEMPLATE | {"resources": resources}, existing=False)
        try:
            self.client.update_stack(self.stack, fields)
        except StackOperationFailed as error:
            zone = self.driver._check_and_get_failed_zone(error.detail, NFV["VDU"])
            return {"title": error.title, "detail": error.detail, "zone to avoid": zone}
        return None

    def roll_back(self):
        self.client.update_stack(self.stack, whole(TEMPLATE, existing=False))

    def fail_with_automatic_rollback(self):
        """The stack's reason is then the rollback's, so Tacker reads the stack's events."""
        heat_utils.CONF.set_override("enable_rollback_stack", True, "v2_vnfm")
        failure = self.fail_to_scale_out()
        heat_utils.CONF.clear_override("enable_rollback_stack", "v2_vnfm")
        return failure

    def heal_all(self):
        """The stack is deleted, and made again from what the API says that it was made of."""
        fields = self.driver._update_fields(self.client, self.stack, {"parameters": {"nfv": {}}})
        fields["template"] = self.client.get_template(self.stack)
        fields["files"] = self.client.get_files(self.stack)
        self.client.delete_stack(self.stack)
        return self._create(fields) | {"files": fields["files"] == FILES}

    def terminate(self):
        self.client.delete_stack(self.stack)
        self.client.delete_stack(self.name)  # which finds nothing, and is no error
        return {"by name": self.client.get_status(self.name)}

    def describe(self, step):
        """What Tacker builds its record of the instance from."""
        status, _ = self.client.get_status(self.stack)
        if status == "DELETE_COMPLETE":
            return {"status": status}
        resources = self.client.get_resources(self.stack)
        kinds = ["OS::Nova::Server", "OS::Neutron::Port", "OS::Neutron::Net", "OS::Cinder::Volume"]
        found = heat_utils.get_reses_by_types(resources, kinds)
        described = [self._describe_resource(each, resources, step) for each in found]
        return {
            "status": status,
            "nfv": json.loads(self.client.get_parameters(self.stack)["nfv"]),
            "resources": sorted(described, key=json.dumps),
        }

    def _describe_resource(self, resource, resources, step):
        name, parent = resource["resource_name"], resource.get("parent_resource")
        described = {
            "name": name,
            "made by": self._born.setdefault(resource["physical_resource_id"], step),
            # A resource's name is unique only in its stack, which `heal_all` makes anew.
            "parent made by": parent and self._born.setdefault((self.stack, parent), step),
            "required by": sorted(resource["required_by"]),
        }
        if resource["resource_type"] == "OS::Neutron::Port":
            port = self.client.get_resource_info(heat_utils.get_resource_stack_id(resource), name)
            described["addresses"] = len(port["attributes"]["fixed_ips"])
        if resource["resource_type"] == "OS::Nova::Server":
            vnfc = self.driver._make_vnfc_metadata(resource, resources)
            described |= {"metadata": sorted(vnfc), "index": vnfc.get("vdu_idx")}
            if "parent_stack_id" in vnfc:
                members = self.client.get_template(vnfc["parent_stack_id"])["resources"]
                described["properties"] = members[vnfc["parent_resource_name"]]["properties"]
        return described


STEPS = (
    Vnf.instantiate,
    Vnf.scale_out,
    Vnf.scale_in,
    Vnf.heal,
    Vnf.fail_to_scale_out,
    Vnf.roll_back,
    Vnf.fail_with_automatic_rollback,
    Vnf.heal_all,
    Vnf.terminate,
)


def main(auth_url, orchestration_url, name):
    account = {"username": "demo", "password": "secret", "project": "demo"}
    domains = {"userDomain": "Default", "projectDomain": "Default"}
    vim = SimpleNamespace(interfaceInfo={"endpoint": auth_url}, accessInfo=account | domains)
    client = heat_utils.HeatClient(vim)
    client.client.base_url = orchestration_url  # in place of the catalog's
    heat_utils.CHECK_INTERVAL = 2
    vnf, learned = Vnf(client, name), {}
    try:
        for step in STEPS:
            learned[step.__name__] = (step(vnf) or {}) | vnf.describe(step.__name__)
    finally:
        client.delete_stack(name)
    json.dump(learned, sys.stdout, indent=1, sort_keys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
