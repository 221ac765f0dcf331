"""The group addons: Gnocchi with Aodh's evaluator, an old Aodh, Manila and VPNaaS."""

import re

from daemons import (
    conf,
    link_home,
    manage,
    service_env,
    sql,
    start_api,
    start_daemon,
    stop,
    wait,
    wait_consumer,
)
from rest import Client, register, set_endpoints
from services import up_aodh, up_neutron
from settings import HOME
from steps import once, parallel, run


def up_vpn():
    """Start Neutron again, from the packages that include VPNaaS."""

    def setup():
        program = HOME / "venv/addons/bin/neutron-db-manage"
        options = "--config-file", conf("neutron"), "--subproject", "neutron-vpnaas"
        run(program.name, program, *options, "upgrade", "heads", env=service_env("neutron"))

    up_neutron()
    extensions = Client("neutron", prefix="/v2.0")("GET", "extensions")["extensions"]
    if any(extension["alias"] == "vpnaas" for extension in extensions):
        return
    stop(["neutron"])
    once("vpn-setup", setup)
    plugins = re.search(r"service_plugins = (.*)", conf("neutron").read_text())[1]
    plugins += ",neutron_vpnaas.lab_vpn.Plugin"
    start_api("neutron", venv="addons", OS_DEFAULT__SERVICE_PLUGINS=plugins)


def up_gnocchi():
    def setup():
        sql("CREATE DATABASE IF NOT EXISTS gnocchi")
        manage("gnocchi-upgrade", "--sacks-number", "1")

    def seed():
        # What Ceilometer would declare, as far as autoscaling templates use it.
        gnocchi = Client("gnocchi", prefix="/v1")
        group = {"type": "string", "required": False, "max_length": 255}
        gnocchi(
            "POST", "resource_type", {"name": "instance", "attributes": {"server_group": group}}
        )

    link_home("gnocchi")
    once("gnocchi-setup", setup)
    start_daemon("gnocchi-metricd")
    start_api("gnocchi")
    once("gnocchi-seed", seed)


def up_evaluator():
    up_aodh()
    start_daemon("aodh-notifier")
    wait_consumer("aodh-notifier", "alarming.sample")
    start_daemon("aodh-evaluator")


def up_wallaby():
    """The last Aodh that has threshold alarms, in a region of its own. It only stores them."""
    settings = conf("aodh-wallaby")

    def setup():
        sql("CREATE DATABASE IF NOT EXISTS aodh_wallaby")
        program = HOME / "venv/wallaby/bin/aodh-dbsync"
        run("aodh-wallaby", program, "--config-file", settings, env=service_env("aodh"))
        keystone = Client("keystone")
        keystone("PUT", "regions/Wallaby", {"region": {}})
        for api in ("keystone", "aodh-wallaby"):
            set_endpoints(keystone, api, region="Wallaby")

    once("aodh-wallaby-setup", setup)
    start_api("aodh-wallaby", LAB_SERVICE_CONF=str(settings))


def up_manila():
    def setup():
        sql("CREATE DATABASE IF NOT EXISTS manila")
        manage("manila-manage", "db", "sync")

    def seed():
        manila = Client("manila")
        for name, networked in (("default", False), ("networked", True)):
            specs = {"driver_handles_share_servers": networked, "snapshot_support": True}
            specs["create_share_from_snapshot_support"] = True
            manila("POST", "types", {"share_type": {"name": name, "extra_specs": specs}})

    def pools():
        return Client("manila")("GET", "scheduler-stats/pools")["pools"]

    once("manila-setup", setup)
    start_daemon("manila-scheduler")
    start_daemon("manila-share")
    start_api("manila")
    wait("manila-share", lambda: len({pool["backend"] for pool in pools()}) == 2)
    once("manila-seed", seed)


def up_addons():
    """Includes Neutron and Aodh."""
    once("addons-accounts", lambda: register("neutron", "aodh", "gnocchi", "manila"))
    parallel(up_vpn, up_gnocchi, up_evaluator, up_wallaby, up_manila)
