"""Nova's tables and quotas, and the states of a server."""

from __future__ import annotations

from hotplate.catalog.limits import LONGEST_SERVER_METADATA, SERVER_METADATA_KEY
from hotplate.cloud.transport import Json
from hotplate.sandbox.quotas import Quotas
from hotplate.sandbox.routing import Call, Service
from hotplate.sandbox.tables import Refusal, Table

service = Service("compute")

SERVER = Table("server", ("server_groups",))
GUEST = Table("guest", listed=False)  # a server's user data and console log, under its id
FLAVOR = Table("flavor")
KEYPAIR = Table("key_pair")
SERVER_GROUP = Table("server_group")
AGGREGATE = Table("host_aggregate")

TASK = "OS-EXT-STS:task_state"
_VM_STATES = {"BUILD": "building", "SHUTOFF": "stopped", "VERIFY_RESIZE": "resized"}


def _usage(call: Call) -> dict[str, int]:
    flavors = [server["flavor"] for server in call.find(SERVER)]
    return {
        "instances": len(flavors),
        "cores": sum(flavor["vcpus"] for flavor in flavors),
        "ram": sum(flavor["ram"] for flavor in flavors),
        "server_groups": call.count(SERVER_GROUP),
    }


quotas = Quotas(
    service,
    "cores instances key_pairs metadata_items ram server_group_members server_groups"
    " injected_files injected_file_content_bytes injected_file_path_bytes"
    " fixed_ips floating_ips security_groups security_group_rules",
    _usage,
    {
        "instances": ("totalInstancesUsed", "maxTotalInstances"),
        "cores": ("totalCoresUsed", "maxTotalCores"),
        "ram": ("totalRAMUsed", "maxTotalRAMSize"),
        "server_groups": ("totalServerGroupsUsed", "maxServerGroups"),
    },
    refusal_status=403,
)


def view(item: Json) -> Json:
    return {key: value for key, value in item.items() if not key.startswith("_")}


def state(status: str, task: str | None = None) -> Json:
    return {
        "status": status,
        TASK: task,
        "OS-EXT-STS:vm_state": _VM_STATES.get(status, status.lower()),
    }


def need_state(server: Json, action: str, *statuses: str) -> None:
    if server[TASK] or server["status"] not in statuses:
        now = f"task_state {server[TASK]}" if server[TASK] else f"status {server['status']}"
        raise Refusal(409, f"Cannot '{action}' instance {server['id']} while it is in {now}")


def checked_metadata(metadata: Json) -> Json:
    for key, value in metadata.items():
        fits = isinstance(value, str) and len(value) <= LONGEST_SERVER_METADATA
        if not (fits and SERVER_METADATA_KEY.fullmatch(key)):
            raise Refusal(400, f"Invalid input for field/attribute {key}.")
    return metadata


def checked_tags(tags: list[str]) -> list[str]:
    if any(not 0 < len(tag) <= 60 or {"/", ","} & set(tag) for tag in tags):
        raise Refusal(400, "Invalid input for field/attribute tags.")
    return sorted(set(tags))


@service.route("GET", "/os-availability-zone")
def _list_zones(call: Call) -> Json:
    zone = {"zoneName": "nova", "zoneState": {"available": True}, "hosts": None}
    return {"availabilityZoneInfo": [zone]}
