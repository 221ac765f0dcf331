"""What a server is given as user data, in each `user_data_format`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from urllib.parse import quote

from hotplate.drivers.base import Resource, ResourceError
from hotplate.drivers.heat import mime
from hotplate.drivers.heat.agents import agent_metadata
from hotplate.drivers.heat.configs import config_with_id
from hotplate.language.values import Properties

RUNNER_NAME = "run-cfn-userdata.sh"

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


def has_agent(properties: Properties) -> bool:
    return bool(properties.get("user_data_format") == "SOFTWARE_CONFIG")


def build(resource: Resource) -> str:
    given = resource.properties.get("user_data") or ""
    if resource.properties["user_data_format"] == "RAW":
        return _config_or_text(resource, given)
    if not has_agent(resource.properties):
        return mime.multipart(_cfntools_parts(resource, given))
    text, metadata = _config_or_text(resource, given), json.dumps(agent_metadata(resource, ()))
    if (ignition := _as_ignition(text)) is not None:
        return _with_metadata_files(ignition, metadata)
    handler = mime.Part(_PART_HANDLER, "part-handler", "part-handler.py")
    own = list(mime.parts_of(text)) or [mime.Part(text)]
    return mime.multipart([handler, *own, mime.Part(metadata, "x-cfninitdata", "cfn-init-data")])


def _as_ignition(text: str) -> Properties | None:
    """Fedora CoreOS, on which Magnum's clusters run, reads this in place of cloud-init's parts."""
    try:
        config = json.loads(text)
        return config if config["ignition"]["version"] else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _with_metadata_files(ignition: Properties, metadata: str) -> str:
    storage = ignition.setdefault("storage", {})
    if not isinstance(storage, dict) or not isinstance(storage.setdefault("files", []), list):
        raise ResourceError("in an Ignition config, `storage` is a map and its `files` a list")
    for folder in ("/var/lib/heat-cfntools", "/var/lib/cloud/data"):
        storage["files"].append(
            {
                "path": f"{folder}/cfn-init-data",
                "filesystem": "root",
                "user": {"name": "root"},
                "group": {"name": "root"},
                "mode": 0o640,
                "contents": {"source": f"data:,{quote(metadata)}", "verification": {}},
            }
        )
    return json.dumps(ignition)


def _config_or_text(resource: Resource, given: str) -> str:
    """The contents of the config whose id is given. Anything else stands for itself."""
    if (record := config_with_id(resource.host, given)) is None:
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
    yield mime.Part(_RUNNER, "x-shellscript", RUNNER_NAME)
    if resource.metadata:
        yield mime.Part(json.dumps(resource.metadata), "x-cfninitdata", "cfn-init-data")
