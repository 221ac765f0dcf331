"""A small stack as plain data: when it is valid, and the template that it stands for.

A design has a table for each kind of thing, and things name each other by their keys. What is
valid here follows from the services' own rules, and a fresh create must confirm it.
"""

from ipaddress import ip_network
from itertools import combinations

KINDS = ("net", "subnet", "router", "group", "port", "server", "fip", "volume", "zone", "record")
RULES = {
    "ssh": {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22},
    "dns": {"protocol": "udp", "port_range_min": 53, "port_range_max": 53},
    "ping": {"protocol": "icmp", "remote_ip_prefix": "192.0.2.0/24"},
    "out": {"direction": "egress", "protocol": "tcp"},
}
RECORDS = {
    "A": (["192.0.2.1"], ["192.0.2.1", "192.0.2.2"]),
    "AAAA": (["2001:db8::1"], ["2001:db8::2"]),
    "CNAME": (["one.example."], ["two.example."]),
    "TXT": (['"one"'], ['"two"']),
}


def cidr_of(design, subnet):
    return ip_network(design["subnet"][subnet]["cidr"])


def address(design, subnet, slot):
    """At the top of a large range, which neither cloud gives out by chance."""
    return str(cidr_of(design, subnet)[-1] - 10 - slot)


def subnets_of(design, net, version=None):
    own = (key for key, subnet in design["subnet"].items() if subnet["net"] == net)
    return [key for key in own if version in (None, cidr_of(design, key).version)]


def ipv4_wishes(design, port):
    return [(s, slot) for s, slot in port["ips"] if cidr_of(design, s).version == 4]


def without_dangling(design):
    """Drop each reference to a thing that is gone, and each thing that cannot do without it."""

    def keep(kind, wanted):
        design[kind] = {key: thing for key, thing in design[kind].items() if wanted(thing)}

    def unset(kind, field, target):
        for thing in design[kind].values():
            if thing.get(field) not in design[target]:
                thing[field] = None

    def on(net, subnet):
        return subnet in subnets_of(design, net)

    keep("subnet", lambda subnet: subnet["net"] in design["net"])
    unset("subnet", "router", "router")
    keep("port", lambda port: subnets_of(design, port["net"]))
    for port in design["port"].values():
        port["ips"] = [wish for wish in port["ips"] if on(port["net"], wish[0])]
        port["groups"] = [key for key in port["groups"] if key in design["group"]]
    for server in design["server"].values():
        server["ports"] = [key for key in server["ports"] if key in design["port"]]
        server["groups"] = [key for key in server["groups"] if key in design["group"]]
        server["nics"] = [nic for nic in server["nics"] if subnets_of(design, nic["net"])]
        for nic in server["nics"]:
            nic["subnet"] = nic["subnet"] if on(nic["net"], nic["subnet"]) else None
    keep("server", lambda server: server["ports"] or server["nics"])
    unset("fip", "port", "port")
    unset("volume", "server", "server")
    keep("record", lambda record: record["zone"] in design["zone"])
    unset("record", "port", "port")
    unset("record", "server", "server")
    return design


def is_valid(design):
    ports, servers = design["port"].values(), design["server"].values()
    nics = [nic for server in servers for nic in server["nics"]]
    wishes = [wish for port in ports for wish in port["ips"]]
    wishes += [(nic["subnet"], nic["slot"]) for nic in nics if nic["subnet"]]
    choosing = [port["net"] for port in ports if not port["ips"]] + [nic["net"] for nic in nics]
    ranges = [cidr_of(design, key) for key in design["subnet"]]
    mounts = [(each["server"], each["mount"]) for each in design["volume"].values()]
    exclusive = (
        [address(design, *wish) for wish in wishes if wish[1] is not None],
        [key for server in servers for key in server["ports"]],
        [fip["port"] for fip in design["fip"].values() if fip["port"]],
        [mount for mount in mounts if all(mount)],
        [zone["label"] for zone in design["zone"].values()],
        *([nic["net"] for nic in server["nics"]] for server in servers),
        *(port["ips"] for port in ports),
    )
    return (
        all(len(set(each)) == len(each) for each in exclusive)
        and not any(a.version == b.version and a.overlaps(b) for a, b in combinations(ranges, 2))
        and all(subnets_of(design, net, 4) for net in choosing)
        and not any(s["router"] and s["gateway"] == "none" for s in design["subnet"].values())
        and not any(p["secured"] is False and (p["groups"] or p["pairs"]) for p in ports)
        and all(_is_reachable(design, fip) for fip in design["fip"].values() if fip["port"])
        and not any(_clash(a, b) for a, b in combinations(design["record"].values(), 2))
        and all(_has_one_ipv4(design, r["port"]) for r in design["record"].values() if r["port"])
    )


def _has_one_ipv4(design, key):
    port = design["port"][key]
    return not port["ips"] or len(port["ips"]) == len(ipv4_wishes(design, port)) == 1


def has_one_address(design, key):
    """Whether the server is sure to have a single address, and one of IPv4."""
    server = design["server"][key]
    plugs = [*(design["port"][port] for port in server["ports"]), *server["nics"]]
    only_ipv4 = not any(subnets_of(design, plug["net"], 6) for plug in plugs)
    return len(plugs) == 1 and only_ipv4 and len(plugs[0].get("ips", ())) < 2


def inside_address(design, fip):
    """The fixed address that a floating IP names, if it does."""
    wishes = ipv4_wishes(design, design["port"][fip["port"]]) if fip["port"] else ()
    names_one = fip["exact"] and fip["tied_by"] != "server" and wishes and wishes[0][1] is not None
    return address(design, *wishes[0]) if names_one else None


def _is_reachable(design, fip):
    port = design["port"][fip["port"]]
    named = [subnet for subnet, _ in ipv4_wishes(design, port)]
    if port["ips"] and len(named) != 1 and not inside_address(design, fip):
        return False
    routers = (design["subnet"][s]["router"] for s in named or subnets_of(design, port["net"], 4))
    return all(router and design["router"][router]["outside"] for router in routers)


def _clash(a, b):
    same_name = (a["zone"], a["label"]) == (b["zone"], b["label"])
    return same_name and (a["type"] == b["type"] or "CNAME" in (a["type"], b["type"]))


class Writer:
    """Turns a design into a template's resources. `domain` keeps its zones apart from others'."""

    def __init__(self, design, domain):
        self.design, self.domain, self.resources = design, domain, {}
        for kind in KINDS:
            for key, thing in design[kind].items():
                getattr(self, f"_{kind}")(self.name(key), thing, key)

    def name(self, key):
        return key + "_renamed" * self.design[key.rstrip("0123456789")][key]["renamed"]

    def ref(self, key):
        return {"get_resource": self.name(key)}

    def add(self, resource, type, /, **properties):
        given = {name: value for name, value in properties.items() if value not in (None, [], {})}
        self.resources[resource] = {"type": f"OS::{type}", "properties": given}

    def _net(self, name, net, key):
        self.add(name, "Neutron::Net", name=net["name"], tags=net["tags"])

    def _subnet(self, name, subnet, key):
        cidr = cidr_of(self.design, key)
        self.add(
            name,
            "Neutron::Subnet",
            network=self.ref(subnet["net"]),
            cidr=str(cidr),
            ip_version=cidr.version,
            gateway_ip={"other": str(cidr[5]), "none": ""}.get(subnet["gateway"]),
            allocation_pools=[{"start": str(cidr[20]), "end": str(cidr[2000])}] * subnet["pool"],
            dns_nameservers=subnet["dns"] if cidr.version == 4 else None,
            enable_dhcp=subnet["dhcp"],
        )
        if not subnet["router"]:
            return
        router, interface = self.ref(subnet["router"]), f"{name}_interface"
        inside = {"subnet": self.ref(key)}
        if subnet["leg"] and cidr.version == 4:
            ips = [inside | {"ip_address": str(cidr[subnet["leg"]])}]
            self.add(f"{name}_leg", "Neutron::Port", network=self.ref(subnet["net"]), fixed_ips=ips)
            inside = {"port": {"get_resource": f"{name}_leg"}}
        self.add(interface, "Neutron::RouterInterface", router=router, **inside)
        if subnet["route"] and cidr.version == 4:
            routes = [{"destination": f"203.0.{key[-1]}.0/24", "nexthop": str(cidr[9])}]
            self.add(f"{name}_route", "Neutron::ExtraRouteSet", router=router, routes=routes)

    def _router(self, name, router, key):
        outside = {"network": "public"} if router["outside"] else None
        self.add(name, "Neutron::Router", name=router["name"], external_gateway_info=outside)

    def _group(self, name, group, key):
        inline = [RULES[rule] for rule, place in group["rules"].items() if place == "inline"]
        self.add(name, "Neutron::SecurityGroup", description=group["name"], rules=inline)
        for rule, place in group["rules"].items():
            if place in ("resource", "described"):
                given = RULES[rule] | {"description": rule if place == "described" else None}
                type = "Neutron::SecurityGroupRule"
                self.add(f"{name}_{rule}", type, security_group=self.ref(key), **given)

    def _wish(self, subnet, slot, *, bare):
        if slot is None:
            return {"subnet": self.ref(subnet)}
        named = {} if bare else {"subnet": self.ref(subnet)}
        return named | {"ip_address": address(self.design, subnet, slot)}

    def _port(self, name, port, key):
        self.add(
            name,
            "Neutron::Port",
            name=port["name"],
            network=self.ref(port["net"]),
            fixed_ips=[self._wish(*wish, bare=port["bare"]) for wish in port["ips"]],
            port_security_enabled=port["secured"],
            security_groups=list(map(self.ref, port["groups"])),
            allowed_address_pairs=[{"ip_address": "192.0.2.99"}] * port["pairs"],
        )

    def _nic(self, nic):
        entry = {"network": self.ref(nic["net"])}
        if nic["subnet"] and nic["slot"] is not None:
            entry["fixed_ip"] = address(self.design, nic["subnet"], nic["slot"])
        elif nic["subnet"]:
            entry["subnet"] = self.ref(nic["subnet"])
        if nic["open"]:
            entry["port_extra_properties"] = {"port_security_enabled": False}
        return entry

    def _server(self, name, server, key):
        fips = self.design["fip"].items()
        floating = {fip["port"]: key for key, fip in fips if fip["tied_by"] == "server"}
        networks = [
            {"port": self.ref(port)}
            | ({"floating_ip": self.ref(floating[port])} if port in floating else {})
            for port in server["ports"]
        ]
        takes_groups = not server["ports"] and not any(nic["open"] for nic in server["nics"])
        self.add(
            name,
            "Nova::Server",
            security_groups=list(map(self.ref, server["groups"])) if takes_groups else None,
            networks=[*networks, *map(self._nic, server["nics"])],
            user_data_format="RAW",
            **{each: server[each] for each in ("name", "image", "flavor", "user_data", "metadata")},
        )

    def _fip(self, name, fip, key):
        port = fip["port"] and self.ref(fip["port"])
        plugged = any(fip["port"] in each["ports"] for each in self.design["server"].values())
        tie = {"port_id": port, "fixed_ip_address": inside_address(self.design, fip)}
        inline = tie if fip["tied_by"] == "itself" else {}
        self.add(name, "Neutron::FloatingIP", floating_network="public", **inline)
        if port and not inline and not (fip["tied_by"] == "server" and plugged):
            type = "Neutron::FloatingIPAssociation"
            self.add(f"{name}_tie", type, floatingip_id=self.ref(key), **tie)

    def _volume(self, name, volume, key):
        given = {each: volume[each] for each in ("name", "size", "metadata")}
        self.add(name, "Cinder::Volume", **given)
        if volume["server"]:
            self.add(
                f"attachment{volume['attachment']}",
                "Cinder::VolumeAttachment",
                instance_uuid=self.ref(volume["server"]),
                volume_id=self.ref(key),
                mountpoint=volume["mount"],
            )

    def _zone_name(self, key):
        return f"{self.design['zone'][key]['label']}.{self.domain}"

    def _zone(self, name, zone, key):
        given = {"email": "admin@example.org", "ttl": zone["ttl"], "description": zone["name"]}
        self.add(name, "Designate::Zone", name=self._zone_name(key), **given)

    def _record(self, name, record, key):
        records = RECORDS[record["type"]][record["variant"]]
        server = record["type"] == "A" and record["server"]
        if server and has_one_address(self.design, server):
            records = [{"get_attr": [self.name(server), "first_address"]}]
        elif record["port"] and record["type"] == "A":
            records = [{"get_attr": [self.name(record["port"]), "fixed_ips", 0, "ip_address"]}]
        self.add(
            name,
            "Designate::RecordSet",
            zone=self.ref(record["zone"]),
            name=f"{record['label']}.{self._zone_name(record['zone'])}",
            type=record["type"],
            ttl=record["ttl"],
            records=records,
        )
