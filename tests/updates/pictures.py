"""What a stack is in the cloud, read without its drivers, in terms that fit any cloud.

Ids become the names of resources. An address that the template leaves to Neutron becomes the name
of its subnet, or "IPv4" if that is Neutron's choice too. Such an IPv6 address is left out, since
Neutron gives a port none from a subnet that comes later.
"""

import json

from tests.contract.harness import call

_RULE = ("direction", "ethertype", "protocol", "port_range_min", "remote_ip_prefix", "description")


def picture_of(world, resources, name="demo"):
    return _Picture(world, resources, name).whole()


def _only(item, *names):
    return {name: item[name] or None for name in names}


def _sorted(items):
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


class _Picture:
    def __init__(self, world, resources, name):
        self.cloud, self.resources, self.rows = world.transport, resources, world.rows(name)
        self.readers = {
            "OS::Neutron::Net": self.network,
            "OS::Neutron::Router": self.router,
            "OS::Neutron::SecurityGroup": self.group,
            "OS::Neutron::FloatingIP": self.floating_ip,
            "OS::Nova::Server": self.server,
            "OS::Cinder::Volume": self.volume,
            "OS::Designate::Zone": self.zone,
        }
        objects = (*self.readers, "OS::Neutron::Subnet", "OS::Neutron::Port")
        self.names = {r.physical_id: key for key, r in self.rows.items() if r.type in objects}
        self.names |= {row.name: "(generated)" for row in self.rows.values()}
        self.addresses = {}  # as the ports' pictures have them

    def whole(self):
        return {"resources": sorted(self.rows)} | {
            key: read(row.physical_id)
            for type, read in self.readers.items()
            for key, row in self.rows.items()
            if row.type == type
        }

    def get(self, line, **options):
        return call(self.cloud, f"GET {line}", **options)

    def named(self, value):
        return self.names.get(value, value) or None

    def network(self, id):
        network = self.get(f"network /networks/{id}")["network"]
        subnets = self.get("network /subnets", params={"network_id": id})["subnets"]
        ports = self.get("network /ports", params={"network_id": id})["ports"]
        routers = [port for port in ports if port["device_owner"].startswith("network:router")]
        return {
            "name": self.named(network["name"]),
            "tags": sorted(network["tags"]),
            "subnets": {self.named(each["id"]): self.subnet(each) for each in subnets},
            "ports": _sorted(self.port(each) for each in ports if each not in routers),
            "routers": _sorted(
                [self.named(port["device_id"]), ip["ip_address"]]
                for port in routers
                for ip in port["fixed_ips"]
            ),
        }

    def subnet(self, subnet):
        pools = _sorted(subnet["allocation_pools"])
        return _only(subnet, "cidr", "gateway_ip", "dns_nameservers") | {"pools": pools}

    def port(self, port):
        resource = self.names.get(port["id"])
        owner = resource or self.named(port["device_id"])
        asked, addresses = json.dumps(self.resources.get(owner)), []
        for ip in port["fixed_ips"]:
            terms = (ip["ip_address"], self.named(ip["subnet_id"]))
            said = [each for each in terms if f'"{each}"' in asked]
            if said or ":" not in ip["ip_address"]:
                addresses.append(said[0] if said else "IPv4")
                self.addresses[ip["ip_address"]] = f"{addresses[-1]} of {owner}"
        return {
            "resource": resource,
            "name": resource and self.named(port["name"]),
            "server": self.named(port["device_id"]),
            "addresses": sorted(addresses),
            "secured": port["port_security_enabled"],
            "groups": sorted(self.names.get(id, "default") for id in port["security_groups"]),
            "pairs": [pair["ip_address"] for pair in port["allowed_address_pairs"]],
        }

    def router(self, id):
        router = self.get(f"network /routers/{id}")["router"]
        outside, routes = bool(router["external_gateway_info"]), _sorted(router["routes"])
        return {"name": self.named(router["name"]), "outside": outside, "routes": routes}

    def group(self, id):
        group = self.get(f"network /security-groups/{id}")["security_group"]
        rules = _sorted(_only(rule, *_RULE) for rule in group["security_group_rules"])
        return _only(group, "description") | {"rules": rules}

    def floating_ip(self, id):
        floating = self.get(f"network /floatingips/{id}")["floatingip"]
        inside = floating["fixed_ip_address"]
        return {"port": self.named(floating["port_id"]), "at": self.addresses.get(inside, inside)}

    def server(self, id):
        server = self.get(f"compute /servers/{id}", microversion="2.47")["server"]
        return _only(server, "status", "metadata") | {
            "name": self.named(server["name"]),
            "flavor": server["flavor"]["original_name"],
            "image": self.get(f"image /images/{server['image']['id']}")["name"],
        }

    def volume(self, id):
        volume = self.get(f"block-storage /volumes/{id}")["volume"]
        return _only(volume, "status", "size") | {
            "name": self.named(volume["name"]),
            "metadata": {key: value for key, value in volume["metadata"].items() if len(key) == 1},
            "servers": [self.named(each["server_id"]) for each in volume["attachments"]],
        }

    def zone(self, id):
        zone = self.get(f"dns /zones/{id}")
        listed = self.get(f"dns /zones/{id}/recordsets")["recordsets"]
        return _only(zone, "name", "ttl", "description") | {
            "records": _sorted(
                _only(each, "name", "type", "ttl")
                | {"records": sorted(self.addresses.get(text, text) for text in each["records"])}
                for each in listed
                if each["type"] not in ("SOA", "NS")
            )
        }
