"""The cases that are compared with Heat: the contract's, and those in `cases/`.

The second kind fill in properties, and have only `about`, `account`, `resources` and `parity`.
`<name>` in their resources, or in `set`, is the value of that fixture in conftest.py.

`parity` is false to leave a case out, or a map. A comment says why, for all but `paths`.

    after:   {resource: resource}, an order that hotplate finds by itself and Heat does not
    ignore:  patterns for paths such as `server.show.hostId`, with `*` as a wildcard
    paths:   more to read than each whole attribute, such as `group.attributes.value`
    set:     {resource: {property: value}}, where Heat cannot take the contract's value
    wait:    seconds for the cloud to catch up before anything is read
"""

import json
from pathlib import Path

import yaml

from tests.contract import harness

NAME = "parity"

_OWN = {
    path.stem: yaml.safe_load(path.read_text())
    for path in sorted((Path(__file__).parent / "cases").glob("*.yaml"))
}


def _adapted(case):
    """Objects are renamed, so that the contract's tests can use the lab at the same time."""
    options = case.get("parity", {})
    resources = harness.updated(case["resources"], options.get("set", {}))
    for name, first in options.get("after", {}).items():
        resources[name]["depends_on"] = first
    return case | {"resources": json.loads(json.dumps(resources).replace("contract", NAME))}


CASES = {
    name: _adapted(case)
    for name, case in (harness.CASES | _OWN).items()
    if case.get("parity", True)
}
