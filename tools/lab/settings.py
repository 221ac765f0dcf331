"""Where the lab lives, its ports and its APIs."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = Path(os.environ.get("LAB_HOME") or "~/.cache/openstack-lab").expanduser().resolve()
ETC, DATA, LOG, RUN = (HOME / name for name in ("etc", "data", "log", "run"))
DEBS = HOME / "debs"
EXTRAS = HOME / "venv/extras/bin"
PYTHON = "/usr/bin/python3"  # Debian's 3.11
PASSWORD = "secret"  # of every account

SAVED_BASE = HOME / "port-base"
BASE = int(
    os.environ.get("LAB_PORT_BASE") or (SAVED_BASE.read_text() if SAVED_BASE.exists() else 18000)
)
PORT = {
    name: BASE + offset
    for offset, name in enumerate(
        [
            "heat-cfn",
            "mariadb",
            "memcached",
            "rabbitmq",
            "heat",
            "keystone",
            "glance",
            "placement",
            "nova",
            "neutron",
            "cinder",
            "epmd",
            "erlang",
            "octavia",
            "swift",
            "swift-account",
            "swift-container",
            "swift-object",
            "designate",
            "barbican",
            "aodh",
            "gnocchi",
            "manila",
            "aodh-wallaby",
        ]
    )
}
URL = {name: f"http://127.0.0.1:{port}" for name, port in PORT.items()}
DB = f"mysql+pymysql://lab:{PASSWORD}@127.0.0.1:{PORT['mariadb']}"

BARBICAN_PASTE = f"config:{HOME}/venv/extras/etc/barbican/barbican-api-paste.ini"

# name: (virtual environment, service, WSGI module, workers, catalog type, catalog path)
APIS = {
    "keystone": ("heat", "keystone", "keystone.wsgi.api", 2, "identity", "/v3"),
    "heat": ("heat", "heat", "heat.wsgi.api", 2, "orchestration", "/v1/%(project_id)s"),
    "heat-cfn": ("heat", "heat", "heat.wsgi.cfn", 1, "cloudformation", "/v1"),
    "glance": ("cloud", "glance", "glance.wsgi.api", 1, "image", ""),
    "placement": ("cloud", "placement", "placement.wsgi.api", 1, "placement", ""),
    "nova": ("cloud", "nova", "nova.wsgi.osapi_compute", 1, "compute", "/v2.1"),
    "neutron": ("cloud", "neutron", "neutron.wsgi.api", 2, "network", ""),
    "cinder": ("cloud", "cinder", "cinder.wsgi.api", 1, "block-storage", "/v3"),
    "octavia": ("extras", "octavia", "octavia.wsgi.api", 1, "load-balancer", ""),
    "swift": ("extras", "swift", None, 1, "object-store", "/v1/AUTH_%(project_id)s"),
    "designate": ("extras", "designate", "designate.wsgi.api", 1, "dns", ""),
    # Barbican's own WSGI module insists on /etc/barbican.
    "barbican": (
        "extras",
        "barbican",
        f"paste.deploy:loadapp({BARBICAN_PASTE!r})",
        1,
        "key-manager",
        "",
    ),
    "aodh": ("extras", "aodh", "aodh.wsgi.api", 1, "alarming", ""),
    "gnocchi": ("addons", "gnocchi", "gnocchi.wsgi.api", 1, "metric", ""),
    "manila": ("addons", "manila", "manila.wsgi.api", 1, "sharev2", "/v2"),
    "aodh-wallaby": ("wallaby", "aodh", "aodh.api.app:build_wsgi_app()", 1, "alarming", ""),
}
