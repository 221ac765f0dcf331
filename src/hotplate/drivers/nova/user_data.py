"""What a server is given as user data, in each `user_data_format`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping

from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.heat import mime
from hotplate.drivers.heat.configs import software_config
from hotplate.language.values import Properties

_ID_LENGTH = 36

# cloud-init loads this first, and hands it each part of the type that the cfn tools use.
_PART_HANDLER = """\
#part-handler
import io
import os

FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")


def list_types():
    return ["text/x-cfninitdata"]


def handle_part(data, ctype, filename, payload):
    if ctype not in list_types():
        return
    if not isinstance(payload, bytes):
        payload = payload.encode("utf-8")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700)
        path = os.path.join(folder, os.path.basename(filename))
        with io.open(path, "wb") as file:
            os.chmod(path, 0o600)
            file.write(payload)
"""

# As in Heat, user data with no `#!` line is stored and not run.
_RUNNER = """\
#!/bin/sh
home=/var/lib/heat-cfntools
log=/var/log/heat-provision.log
if command -v cfn-create-aws-symlinks >/dev/null; then cfn-create-aws-symlinks; fi
if [ "$(head -c 2 $home/cfn-userdata)" = '#!' ]; then
    chmod 700 $home/cfn-userdata
    (umask 077; : >$log)
    $home/cfn-userdata >>$log 2>&1
    status=$?
    cat $log
    [ $status = 0 ] || exit $status
fi
touch $home/provision-finished
"""


def refusals(properties: Properties) -> Mapping[str, str]:
    if properties.get("user_data_format") == "SOFTWARE_CONFIG":
        return {"user_data_format": "SOFTWARE_CONFIG is not supported; use RAW or HEAT_CFNTOOLS"}
    return {}


def build(resource: Resource) -> str:
    given = resource.properties.get("user_data") or ""
    if resource.properties["user_data_format"] == "RAW":
        return _config_or_text(resource, given)
    return mime.multipart(_cfntools_parts(resource, given))


def _config_or_text(resource: Resource, given: str) -> str:
    """The contents of the config whose id is given. Anything else stands for itself."""
    peer = resource.host.peer(given) if len(given) == _ID_LENGTH else None
    record = peer and software_config(peer)
    if not record:
        return given
    if not isinstance(record["config"], str | None):
        raise ResourceError(
            "user_data names a config that is data, not text",
            "Use a SoftwareConfig, a CloudConfig or a MultipartMime.",
        )
    return record["config"] or ""


def _cfntools_parts(resource: Resource, given: str) -> Iterator[mime.Part]:
    yield mime.Part(_PART_HANDLER, "part-handler", "part-handler.py")
    yield mime.Part(given, "x-cfninitdata", "cfn-userdata")
    yield mime.Part(_RUNNER, "x-shellscript", "run-cfn-userdata.sh")
    if resource.metadata:
        yield mime.Part(json.dumps(resource.metadata), "x-cfninitdata", "cfn-init-data")
