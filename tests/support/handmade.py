"""Cloud objects that no stack has made, and a picture of a project that ignores ids."""

import json
import re
from functools import partial

from tests.contract.harness import call
from tests.support.command import until

PUBLIC_KEY = (
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl me@example"
)

_LISTS = [
    "network /networks",
    "network /subnets",
    "network /routers",
    "network /ports",
    "network /security-groups",
    "network /security-group-rules",
    "network /floatingips",
    "compute /servers/detail",
    "compute /os-server-groups",
    "block-storage /volumes/detail",
    *(f"load-balancer /lbaas/{each}" for each in ("loadbalancers", "listeners", "pools")),
    *(f"load-balancer /lbaas/{each}" for each in ("healthmonitors", "l7policies")),
    "dns /zones",
]
_BELOW = {"pools": "members", "l7policies": "rules", "zones": "recordsets"}
_MICROVERSIONS = {"compute": "2.64"}
# What the cloud chooses anew for each object.
_CHOSEN = re.compile(
    r"id|.*(project|tenant|user|attachment|type)_id|hostId|links|.*_at|created|updated|version|serial"
    r"|revision_number|standard_attr_id|mac_address|OS-EXT-IPS-MAC:mac_addr|status|dns_assignment"
    r"|floating_ip_address|external_fixed_ips|addresses|security_group_rules|availability_zones"
    r"|operating_status|port_details|vip_port_id|action"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# What a stack calls an object that its template gives no name, and how it marks one.
_STACKS_OWN = re.compile(r"hotplate:\S+|\S+-port-\d|(demo|copy|live-main)-\w+-[a-z0-9]{12}")


class Hand:
    """Makes objects by single calls, as a person would."""

    def __init__(self, transport):
        self.call = partial(call, transport)

    def make(self, where, singular, **fields):
        service = where.split()[0]
        body = {singular: fields} if singular else fields
        reply = self.call(f"POST {where}", body, microversion=_MICROVERSIONS.get(service))
        return reply[singular] if singular else reply

    def neutron(self, singular, **fields):
        return self.make(f"network /{singular.replace('_', '-')}s", singular, **fields)["id"]

    def octavia(self, path, singular, **fields):
        return self.make(f"load-balancer /lbaas/{path}", singular, **fields)["id"]

    def find(self, where, name):
        listed = self.call(f"GET {where}")[where.rpartition("/")[2].replace("-", "_")]
        return next(each["id"] for each in listed if each["name"] == name)

    def network(self, name, cidr, **subnet):
        id = self.neutron("network", name=name)
        return id, self.neutron(
            "subnet", name=name, network_id=id, cidr=cidr, ip_version=4, **subnet
        )

    def volume(self, **fields):
        return self.make("block-storage /volumes", "volume", size=1, **fields)["id"]

    def server(self, name, hints=None, **fields):
        image, flavor = (
            self.find("image /images", "cirros"),
            self.find("compute /flavors", "m1.tiny"),
        )
        body = {"server": {"name": name, "imageRef": image, "flavorRef": flavor, **fields}}
        body |= {"os:scheduler_hints": hints} if hints else {}
        return self.call("POST compute /servers", body, microversion="2.64")["server"]["id"]

    def balancer(self, subnet, public):
        """One with every kind of part, and a floating IP, whose address is returned."""
        made = self.make(
            "load-balancer /lbaas/loadbalancers", "loadbalancer", name="front", vip_subnet_id=subnet
        )
        on = {"loadbalancer_id": made["id"], "protocol": "HTTP"}
        listener = self.octavia("listeners", "listener", name="http", protocol_port=80, **on)
        pool = self.octavia(
            "pools",
            "pool",
            name="web",
            listener_id=listener,
            protocol="HTTP",
            lb_algorithm="ROUND_ROBIN",
            session_persistence={"type": "SOURCE_IP"},
        )
        member = {"address": "10.1.0.20", "protocol_port": 8080, "subnet_id": subnet, "weight": 0}
        self.octavia(f"pools/{pool}/members", "member", **member)
        checks = {"type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 2, "url_path": "/up"}
        self.octavia("healthmonitors", "healthmonitor", pool_id=pool, **checks)
        policy = self.octavia(
            "l7policies", "l7policy", name="ban", listener_id=listener, action="REJECT"
        )
        rule = {"type": "PATH", "compare_type": "STARTS_WITH", "value": "/admin"}
        self.octavia(f"l7policies/{policy}/rules", "rule", **rule)
        floating = {"floating_network_id": public, "port_id": made["vip_port_id"]}
        return self.make("network /floatingips", "floatingip", **floating)["floating_ip_address"]

    def zone(self, name, address):
        zone = self.make("dns /zones", None, name=name, email="me@example.test", ttl=600)["id"]
        where = f"dns /zones/{zone}/recordsets"
        self.make(where, None, name=f"www.{name}", type="A", records=[address])
        self.make(where, None, name=name, type="TXT", records=['"v=spf1 -all"'], description="no")
        until(lambda: self.call(f"GET dns /zones/{zone}")["status"] == "ACTIVE")


def objects_of(transport):
    """The project's objects, each with the name of its collection."""
    project = transport.identity.project_id

    def listed(where):
        key = where.removesuffix("/detail").rpartition("/")[2].removeprefix("os-").replace("-", "_")
        body = call(transport, f"GET {where}", microversion=_MICROVERSIONS.get(where.split()[0]))
        for item in body[key]:
            if item.get("project_id", project) == project:
                yield key, item
                if key in _BELOW:
                    yield from listed(f"{where}/{item['id']}/{_BELOW[key]}")

    return [each for where in _LISTS for each in listed(where)]


def picture(transport, **renamed):
    """All that people have set in the project, with names in place of ids, as sorted lines.

    `renamed` has the texts that a copy must have otherwise.
    """
    objects = [
        (kind, item)
        for kind, item in objects_of(transport)
        if item.get("type") != "SOA" and item.get("device_owner") != "network:floatingip"
    ]
    for _, item in objects:
        if item.get("device_owner") == "Octavia":  # which makes a group in a project of its own
            del item["security_groups"]

    def name_of(item):
        name = item.get("name") or ""
        return "" if _STACKS_OWN.fullmatch(name) or name.startswith("octavia-lb-") else name

    shared = [("networks", each) for each in call(transport, "GET network /networks")["networks"]]
    shared += [("images", each) for each in call(transport, "GET image /images")["images"]]
    texts = {item["id"]: f"<{kind} {name_of(item)}>" for kind, item in (*shared, *objects)}

    def plain(value):
        if isinstance(value, dict):
            fields = {key: plain(each) for key, each in value.items() if not _CHOSEN.fullmatch(key)}
            return {key: each for key, each in fields.items() if each not in (None, "", [], {})}
        if isinstance(value, list):
            return sorted(map(plain, value), key=lambda each: json.dumps(each, sort_keys=True))
        if isinstance(value, str):
            if _STACKS_OWN.fullmatch(value):
                return ""
            value = texts.get(value) or _UUID.sub(lambda id: texts.get(id[0], id[0]), value)
            for new, old in renamed.items():
                value = value.replace(old, new)
        return value

    for kind, item in objects:
        if kind == "floatingips":
            texts[item["floating_ip_address"]] = f"<floating IP of {item['fixed_ip_address']}>"
    return sorted(f"{kind} {json.dumps(plain(item), sort_keys=True)}" for kind, item in objects)
