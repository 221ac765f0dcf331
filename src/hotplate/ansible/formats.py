"""An inventory in each of Ansible's formats.

Ansible evaluates every value of an inventory as a template. Each format has a way to forbid that,
and it is used for the values that look like one.
"""

from __future__ import annotations

import base64
import json
import re
import shlex
from collections.abc import Callable, Mapping

import yaml

from hotplate.ansible.inventory import Host, Inventory
from hotplate.language.values import Value

_TEMPLATE = re.compile(r"\{[{%#]|^#jinja2:")
_PLAIN_WORD = re.compile(r"\d+(\.\d+){3}|(?!(True|False|None)$)[A-Za-z][\w.-]*", re.ASCII)


def _guarded(value: Value, guard: Callable[[str], Value]) -> Value:
    if isinstance(value, dict):
        # Ansible takes a map with such a key for an encoded value of its own.
        keys = (key for key in value if not key.startswith("__ansible_"))
        return {key: _guarded(value[key], guard) for key in keys}
    if isinstance(value, list):
        return [_guarded(item, guard) for item in value]
    return guard(value) if isinstance(value, str) and _TEMPLATE.search(value) else value


def script_variables(host: Host) -> Value:
    return _guarded(host.variables, lambda text: {"__ansible_unsafe": text})


def as_json(inventory: Inventory) -> str:
    groups = inventory.groups()
    data = {
        "_meta": {"hostvars": {host.name: script_variables(host) for host in inventory.hosts}},
        "all": {"children": list(groups)},
        **{name: {"hosts": hosts} for name, hosts in groups.items()},
    }
    return json.dumps(data, indent=2)


class _Unsafe(str):
    __slots__ = ()


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_Unsafe, lambda dumper, text: dumper.represent_scalar("!unsafe", text, '"'))


def as_yaml(inventory: Inventory) -> str:
    hosts = {host.name: _guarded(host.variables, _Unsafe) for host in inventory.hosts}
    groups = {name: {"hosts": dict.fromkeys(each)} for name, each in inventory.groups().items()}
    data = {"all": {"hosts": hosts, "children": groups}}
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False).rstrip("\n")


def as_ini(inventory: Inventory) -> str:
    lines = ["[all]"]
    for host in inventory.hosts:
        variables = _guarded(host.variables, _encoded).items()
        lines.append(" ".join([host.name, *(f"{key}={_literal(v)}" for key, v in variables)]))
    for name, hosts in inventory.groups().items():
        lines += ["", f"[{name}]", *hosts]
    return "\n".join(lines)


def _encoded(text: str) -> str:
    """INI cannot mark a value, so this is a template of our own whose result is the text."""
    return f"{{{{ '{base64.b64encode(text.encode()).decode()}' | b64decode | string }}}}"


def _literal(value: Value) -> str:
    """Ansible splits the line as a shell would, and then reads each value as Python."""
    if isinstance(value, str) and _PLAIN_WORD.fullmatch(value):
        return value
    text = ascii(value)
    return shlex.quote(text) if '"' in text or "\\" in text else f'"{text}"'


FORMATS: Mapping[str, Callable[[Inventory], str]] = {
    "json": as_json,
    "ini": as_ini,
    "yaml": as_yaml,
}
