"""The objects of cloud.yaml, made by direct calls as concurrently as their order allows."""

import time
from concurrent.futures import ThreadPoolExecutor

NODES = 10
POLL_SECONDS = 0.25


class Script:
    def __init__(self, session, threads):
        self._session, self._threads = session, threads
        self._made = []

    def call(self, method, path, body=None, **options):
        service = "compute" if path.startswith(("/servers", "/flavors")) else "network"
        service = "image" if path.startswith("/v2/images") else service
        url = f"/v2.0{path}" if service == "network" else path
        where = {"service_type": service, "interface": "public"}
        reply = self._session.request(url, method, json=body, endpoint_filter=where, **options)
        return reply.json() if reply.content else None

    def make(self, kind, **fields):
        path = f"/{kind.replace('_', '-')}s"
        made = self.call("POST", path, {kind: fields})[kind]["id"]
        self._made.append(f"{path}/{made}")
        return made

    def named(self, path, name):
        [listed] = (each for each in self.call("GET", path).values() if isinstance(each, list))
        return next(each["id"] for each in listed if each["name"] == name)

    def create(self):
        later = self._threads.submit
        image = later(self.named, "/v2/images", "cirros")
        flavor = later(self.named, "/flavors", "m1.tiny")
        public = later(self.named, "/networks?name=public", "public")
        router = later(
            lambda: self.make("router", external_gateway_info={"network_id": public.result()})
        )
        firewall = later(self._firewall)
        network = self.make("network")
        subnet = self.make("subnet", network_id=network, cidr="192.0.2.0/24", ip_version=4)
        self._link = f"/routers/{router.result()}/{{}}_router_interface", {"subnet_id": subnet}
        self.call("PUT", self._link[0].format("add"), self._link[1])

        def node(index):
            port = self.make("port", network_id=network, security_groups=[firewall.result()])
            address = later(
                self.make, "floatingip", floating_network_id=public.result(), port_id=port
            )
            refs = {"imageRef": image.result(), "flavorRef": flavor.result()}
            server = self.make("server", name=f"bare-{index}", networks=[{"port": port}], **refs)
            address.result()
            return server

        building = set(self._threads.map(node, range(NODES)))
        while building:
            time.sleep(POLL_SECONDS)
            building -= {
                each["id"] for each in self.call("GET", "/servers?status=ACTIVE")["servers"]
            }

    def _firewall(self):
        group = self.make("security_group", name="bare")
        rule = {
            "direction": "ingress",
            "protocol": "tcp",
            "port_range_min": 22,
            "port_range_max": 22,
        }
        self.make("security_group_rule", security_group_id=group, **rule)
        return group

    def delete(self):
        def remove(*kinds):
            paths = [path for path in self._made if path.split("/")[1] in kinds]
            list(self._threads.map(lambda path: self.call("DELETE", path), paths))

        remove("servers", "floatingips")
        while self.call("GET", "/servers?name=^bare-")["servers"]:
            time.sleep(POLL_SECONDS)
        remove("ports")
        self.call("PUT", self._link[0].format("remove"), self._link[1])
        remove("networks", "routers", "security-groups")


def seconds(session):
    with ThreadPoolExecutor(3 * NODES) as threads:
        script, started = Script(session, threads), time.perf_counter()
        script.create()
        create = time.perf_counter() - started
        script.delete()
        total = time.perf_counter() - started
    return {"create": create, "delete": total - create, "total": total}
