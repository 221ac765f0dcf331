"""How each service of the lab is set up, started and given its first data."""

import re

from daemons import (
    alive,
    conf,
    link_home,
    manage,
    service_env,
    sql,
    start,
    start_api,
    start_daemon,
    wait,
    wait_consumer,
    wait_heartbeat,
)
from rest import Client, add_user, register, request, set_endpoints
from settings import APIS, DATA, DB, DEBS, ETC, EXTRAS, HOME, LOG, PASSWORD, PORT, URL
from steps import LabError, once, parallel, run

# ---- Every group


def up_rabbitmq():
    home = DATA / "rabbitmq"
    env = service_env(
        "rabbitmq",
        ERL_EPMD_ADDRESS="127.0.0.1",
        ERL_EPMD_PORT=str(PORT["epmd"]),
        # Also reaches the short-lived Erlang nodes that RabbitMQ starts while it boots.
        ERL_AFLAGS="-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+sbwt none +sbwtdcpu none +sbwtdio none",
        RABBITMQ_NODENAME="lab@localhost",
        RABBITMQ_DIST_PORT=str(PORT["erlang"]),
        RABBITMQ_CONFIG_FILE=f"{ETC}/rabbitmq.conf",
        RABBITMQ_CONF_ENV_FILE=f"{home}/env.conf",
        RABBITMQ_ADVANCED_CONFIG_FILE=f"{home}/advanced.config",
        RABBITMQ_ENABLED_PLUGINS_FILE=f"{home}/plugins",
        RABBITMQ_PLUGINS_DIR=str(next(DEBS.glob("usr/lib/rabbitmq/lib/*/plugins"))),
        RABBITMQ_MNESIA_BASE=f"{home}/mnesia",
        RABBITMQ_LOG_BASE=str(LOG),
    )
    start("epmd", ["epmd"], env)
    wait("epmd")
    start("rabbitmq", [next(DEBS.glob("usr/lib/rabbitmq/lib/*/sbin/rabbitmq-server"))], env)
    wait("rabbitmq")


def up_keystone():
    once(
        "mariadb-setup",
        lambda: run(
            "mariadb",
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={DATA}/mariadb",
            "--skip-test-db",
            "--skip-name-resolve",
            env=service_env("mariadb"),
        ),
    )
    start(
        "mariadb",
        ["mariadbd", f"--defaults-file={ETC}/mariadb.cnf", "--user=root"],
        service_env("mariadb"),
    )
    start(
        "memcached",
        [
            DEBS / "usr/bin/memcached",
            "-u",
            "root",
            "-l",
            "127.0.0.1",
            "-U",
            0,
            "-p",
            PORT["memcached"],
            "-m",
            256,
            "-c",
            4096,
        ],
        service_env("memcached"),
    )
    wait("memcached")
    wait("mariadb", lambda: sql("SELECT 1"))

    def setup():
        owner = "--keystone-user", "root", "--keystone-group", "root"
        manage("keystone-manage", "db_sync")
        manage("keystone-manage", "fernet_setup", *owner)
        manage("keystone-manage", "credential_setup", *owner)
        manage(
            "keystone-manage",
            "bootstrap",
            "--bootstrap-password",
            PASSWORD,
            "--bootstrap-region-id",
            "RegionOne",
            *(
                f"--bootstrap-{interface}-url={URL['keystone']}/v3"
                for interface in ("public", "internal", "admin")
            ),
        )

    def accounts():
        keystone = Client("keystone")
        for name in ("demo", "alt"):
            add_user(keystone, name, "project", keystone.ensure("project", name), "member")
        # Heat's own accounts exist without Heat, so that another engine can use them.
        keystone.ensure("role", "heat_stack_user")
        add_user(
            keystone, "heat_domain_admin", "domain", keystone.ensure("domain", "heat"), "admin"
        )
        register("heat", "heat-cfn")

    once("keystone-setup", setup)
    start_api("keystone")
    once("keystone-accounts", accounts)


# ---- Group heat


def endpoint(url=None):
    if url and url != "heat" and not re.match(r"https?://[^/]", url):
        raise LabError("endpoint takes `heat` or a URL such as http://127.0.0.1:8004")
    if not alive("keystone"):
        raise LabError("the lab is down")
    keystone = Client("keystone")
    if url == "heat":
        set_endpoints(keystone, "heat")
    elif url:
        if "(project_id)s" not in url and "(tenant_id)s" not in url:
            url = url.rstrip("/").removesuffix("/v1") + APIS["heat"][5]
        set_endpoints(keystone, "heat", url)
    service = keystone.ensure("service", "heat")
    print(
        keystone("GET", f"endpoints?service_id={service}&interface=public")["endpoints"][0]["url"]
    )


def up_heat():
    # The stock global environment, with its file:///etc/heat paths corrected.
    stock = HOME / "venv/heat/etc/heat"
    (ETC / "environment.d").mkdir(exist_ok=True)
    (ETC / "environment.d/default.yaml").write_text(
        (stock / "environment.d/default.yaml").read_text().replace("/etc/heat", str(stock))
    )
    (DATA / "heat/plugins").mkdir(parents=True, exist_ok=True)
    once("heat-setup", lambda: manage("heat-manage", "db_sync"))
    start_daemon("heat-engine")
    parallel(lambda: start_api("heat"), lambda: start_api("heat-cfn"))
    wait_heartbeat("heat-engine", "heat.service", workers=2)


# ---- Group cloud


def up_glance():
    def seed():
        glance = Client("glance", prefix="/v2")
        for name in ("cirros", "cirros-next"):
            for leftover in glance("GET", f"images?name={name}")["images"]:
                glance("DELETE", f"images/{leftover['id']}")
            image = glance(
                "POST",
                "images",
                {
                    "name": name,
                    "visibility": "public",
                    "disk_format": "raw",
                    "container_format": "bare",
                },
            )
            glance("PUT", f"images/{image['id']}/file", bytes(1024 * 1024))

    once("glance-setup", lambda: manage("glance-manage", "db_sync"))
    start_api("glance")
    once("glance-seed", seed)


def unlimit(api, path, key, resources):
    """Lift demo's quotas. Project alt keeps the defaults, for testing quota errors."""
    api(
        "PUT",
        f"{path}/{Client('keystone', 'demo').project}",
        {key: dict.fromkeys(resources.split(), -1)},
    )


def up_nova():
    def setup():
        manage("placement-manage", "db", "sync")
        manage("nova-manage", "api_db", "sync")
        manage("nova-manage", "cell_v2", "map_cell0", "--database_connection", f"{DB}/nova_cell0")
        if sql("SELECT COUNT(*) FROM nova_api.cell_mappings") == "1":
            manage("nova-manage", "cell_v2", "create_cell", "--name", "cell1")
        manage("nova-manage", "db", "sync")

    def seed():
        wait("nova-compute", lambda: sql("SELECT id FROM placement.inventories"))
        manage("nova-manage", "cell_v2", "discover_hosts")
        nova = Client("nova")
        for number, (name, ram, disk, vcpus) in enumerate(
            [("m1.tiny", 512, 1, 1), ("m1.small", 2048, 20, 1), ("m1.medium", 4096, 40, 2)], 1
        ):
            nova.ensure("flavor", name, id=str(number), ram=ram, disk=disk, vcpus=vcpus)
        unlimit(
            nova,
            "os-quota-sets",
            "quota_set",
            "instances cores ram key_pairs metadata_items server_groups server_group_members",
        )

    once("nova-setup", setup)
    start_daemon("nova-conductor")
    start_api("placement")
    start_daemon("nova-scheduler")
    start_api("nova")
    wait_heartbeat("nova-conductor", "nova.services")
    start_daemon("nova-compute")
    wait_heartbeat("nova-scheduler", "nova.services")
    wait_heartbeat("nova-compute", "nova.services")
    once("nova-seed", seed)


def up_neutron():
    def seed():
        admin, demo = (Client("neutron", user, "/v2.0") for user in ("admin", "demo"))
        unlimit(admin, "quotas", "quota", " ".join(admin("GET", f"quotas/{demo.project}")["quota"]))
        public = admin.ensure(
            "network",
            "public",
            **{
                "router:external": True,
                "provider:network_type": "flat",
                "provider:physical_network": "public",
            },
        )
        admin.ensure(
            "subnet",
            "public-subnet",
            network_id=public,
            ip_version=4,
            cidr="198.18.0.0/16",
            enable_dhcp=False,
        )
        subnet = demo.ensure(
            "subnet",
            "private-subnet",
            ip_version=4,
            cidr="10.0.0.0/16",
            network_id=demo.ensure("network", "private"),
        )
        router = demo.ensure("router", "router1", external_gateway_info={"network_id": public})
        if not demo("GET", f"ports?device_id={router}")["ports"]:
            demo("PUT", f"routers/{router}/add_router_interface", {"subnet_id": subnet})

    once("neutron-setup", lambda: manage("neutron-db-manage", "upgrade", "heads"))
    start_api("neutron")
    once("neutron-seed", seed)


def up_cinder():
    once("cinder-setup", lambda: manage("cinder-manage", "db", "sync"))
    start_daemon("cinder-scheduler")
    start_daemon("cinder-volume")
    start_api("cinder")
    wait_heartbeat("cinder-scheduler", "cinder.services")
    wait_heartbeat("cinder-volume", "cinder.services")
    once(
        "cinder-seed",
        lambda: unlimit(
            Client("cinder"), "os-quota-sets", "quota_set", "volumes snapshots gigabytes"
        ),
    )


def up_cloud():
    once("cloud-accounts", lambda: register("glance", "placement", "nova", "neutron", "cinder"))
    parallel(up_glance, up_nova, up_neutron, up_cinder)


# ---- Group extras


def up_octavia():
    def setup():
        manage("octavia-db-manage", "upgrade", "head")
        # Even an amphora that is never booted is issued a certificate.
        run(
            "octavia",
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-days",
            "3650",
            "-subj",
            "/CN=lab",
            "-keyout",
            "ca.key",
            "-out",
            "ca.pem",
            cwd=DATA / "octavia",
        )

    once("octavia-setup", setup)
    start_daemon("octavia-worker")
    start_api("octavia")
    wait_consumer("octavia-worker", "octavia_provisioning_v2")


def up_swift():
    stores = "account", "container", "object"

    def rings():
        (DATA / "swift/disk").mkdir(exist_ok=True)
        for kind in stores:
            for step in (
                "create 4 1 0",
                f"add r1z1-127.0.0.1:{PORT[f'swift-{kind}']}/disk 1",
                "rebalance",
            ):
                run(
                    "swift",
                    EXTRAS / "swift-ring-builder",
                    f"{kind}.builder",
                    *step.split(),
                    env=service_env("swift"),
                    cwd=DATA / "swift",
                )

    link_home("swift")
    once("swift-setup", rings)
    servers = {**{f"swift-{kind}": kind for kind in stores}, "swift": "proxy"}
    for name, kind in servers.items():
        start(
            name,
            [EXTRAS / "python", "-m", "lab_swift", kind, ETC / f"swift-{kind}.conf", "--verbose"],
            service_env("swift"),
        )
    for name in servers:
        wait(name)
    wait("swift", lambda: request("GET", URL["swift"] + "/info"))


def up_designate():
    def seed():
        manage("designate-manage", "pool", "update", "--file", ETC / "designate-pools.yaml")
        admin = Client("designate", prefix="/v2")
        admin.headers["X-Auth-All-Projects"] = "true"
        admin(
            "PATCH",
            f"quotas/{Client('keystone', 'demo').project}",
            dict.fromkeys(["zones", "zone_recordsets", "zone_records", "recordset_records"], -1),
        )

    link_home("designate", HOME / "venv/extras/etc/designate/api-paste.ini")
    once("designate-setup", lambda: manage("designate-manage", "database", "sync"))
    start_daemon("designate-central")
    start_api("designate", OS_DESIGNATE_CONFIG_DIR=str(DATA / "designate"))
    wait_consumer("designate-central", "central")
    once("designate-seed", seed)
    start(
        "designate-worker",
        [EXTRAS / "python", "-m", "lab_designate", "--config-file", conf("designate")],
        service_env("designate"),
    )
    start_daemon("designate-producer")
    wait_consumer("designate-worker", "worker")


def up_barbican():
    link_home("barbican")
    once("barbican-setup", lambda: manage("barbican-manage", "db", "upgrade"))
    start_api("barbican")


def up_aodh():
    link_home("aodh")
    once("aodh-setup", lambda: manage("aodh-dbsync"))
    start_api("aodh")


def up_extras():
    """Includes Neutron, where load balancers get their ports."""
    once(
        "extras-accounts",
        lambda: register("neutron", "octavia", "swift", "designate", "barbican", "aodh"),
    )
    parallel(up_neutron, up_octavia, up_swift, up_designate, up_barbican, up_aodh)
