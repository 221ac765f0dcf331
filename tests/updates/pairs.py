"""Random pairs of valid templates. Nine in ten are a few edits apart. The rest are unrelated."""

import random
from copy import deepcopy

from tests.updates.designs import (
    KINDS,
    RECORDS,
    RULES,
    Writer,
    is_valid,
    subnets_of,
    without_dangling,
)

# Some hold others, so that subnets merge, split, grow and shrink.
_RANGES = (
    *("10.60.0.0/16", "10.61.0.0/16", "10.60.0.0/15", "10.60.128.0/17", "10.62.0.0/16"),
    *("fd60::/64", "fd61::/64"),
)
_NAMES = (None, "one", "two")
_SLOTS = (None, 0, 1, 2)
_METADATA = ({}, {"a": "1"}, {"a": "2", "b": "3"})
_MOST = {"net": 2, "subnet": 3, "router": 2, "port": 3, "zone": 1, "record": 3}  # else 2

# What a stack is made of, so that each stays small and its edits meet.
_THEMES = (
    "net subnet subnet port port",
    "net subnet router port port fip fip",
    "net subnet subnet router port fip",
    "net net subnet subnet router router port port fip",
    "net subnet group group port port",
    "net subnet router port port server fip",
    "net subnet subnet port server server",
    "net subnet server server volume volume",
    "net subnet group group server",
    "net subnet port server zone record",
    "zone record record record",
    "net subnet port port zone record record",
)
# The fields that two things of a kind may exchange.
_EXCHANGED = {
    "subnet": ("cidr", "router"),
    "port": ("ips",),
    "server": ("ports", "nics"),
    "fip": ("port",),
    "volume": ("server", "attachment", "mount"),
    "record": ("label", "type"),
}


def random_pair(seed, domain="example.org."):
    """The resources of two templates."""
    editor = _Editor(random.Random(seed))
    first = editor.new_design()
    second = editor.new_design() if editor.rng.random() < 0.1 else first
    for _ in range(editor.rng.choice((1, 2, 3, 4, 6, 9))):
        second = editor.edited(second)
    return Writer(first, domain).resources, Writer(second, domain).resources


class _Editor:
    def __init__(self, rng):
        self.rng = rng

    def new_design(self):
        self.theme = self.rng.choice(_THEMES).split()
        design = {kind: {} for kind in KINDS}
        for kind in sorted(self.theme, key=lambda kind: kind != "router"):
            design = self._first_valid(design, lambda copy, kind=kind: self._add(copy, kind))
        return design

    def edited(self, design):
        edits = [self._add, self._remove, self._rename, self._merge]
        edits += [self._exchange] * 4 + [self._change] * 12
        return self._first_valid(
            design, lambda copy: self.rng.choice(edits)(copy, self.rng.choice(self.theme))
        )

    def _first_valid(self, design, edit):
        """The design after the first try of the edit that changes its template and is valid."""
        written = Writer(design, "").resources
        for _ in range(50):
            edit(copy := deepcopy(design))
            if is_valid(without_dangling(copy)) and Writer(copy, "").resources != written:
                return copy
        return design

    # Edits.

    def _add(self, design, kind):
        free = [n for n in range(_MOST.get(kind, 2)) if f"{kind}{n}" not in design[kind]]
        if free:
            used = {each["attachment"] for each in design["volume"].values()}
            own = {"renamed": False, "attachment": min({0, 1, 2} - used)}
            design[kind][f"{kind}{free[0]}"] = own | self._fields(design, kind, {})

    def _remove(self, design, kind):
        design[kind].pop(self._key(design, kind), None)

    def _rename(self, design, kind):
        if key := self._key(design, kind):
            design[kind][key]["renamed"] ^= True

    def _change(self, design, kind):
        if key := self._key(design, kind):
            thing = design[kind][key]
            fields = self._fields(design, kind, thing if self.rng.random() < 0.9 else {})
            # What the cloud finds hard is changed more often.
            name = self.rng.choice([*fields, *_EXCHANGED.get(kind, ()) * 2])
            thing[name] = fields.get(name, thing[name])

    def _exchange(self, design, kind):
        if kind in _EXCHANGED and len(design[kind]) > 1:
            a, b = self.rng.sample(list(design[kind].values()), 2)
            name = self.rng.choice(_EXCHANGED[kind])
            a[name], b[name] = b[name], a[name]

    def _merge(self, design, kind):
        """One subnet grows over its neighbours, and takes their ports."""
        if kind != "subnet" or not (key := self._key(design, kind)):
            return
        design[kind][key]["cidr"] = "10.60.0.0/15"
        for other, subnet in list(design[kind].items()):
            if other != key and subnet["cidr"].startswith(("10.60.", "10.61.")):
                del design[kind][other]
                for port in design["port"].values():
                    port["ips"] = [(key if s == other else s, slot) for s, slot in port["ips"]]

    # Random values.

    def _key(self, design, kind, *, unset=0.0):
        keys = list(design[kind])
        return self.rng.choice(keys) if keys and self.rng.random() >= unset else None

    def _some(self, items, *counts):
        return self.rng.sample(list(items), min(self.rng.choice(counts), len(items)))

    def _nic(self, design, net):
        subnet = self.rng.choice([None, *subnets_of(design, net, 4)[:1]])
        slot, is_open = self.rng.choice(_SLOTS), self.rng.random() < 0.2
        return {"net": net, "subnet": subnet, "slot": slot, "open": is_open}

    def _fields(self, design, kind, thing):
        """A value for each field of a thing of this kind, on the network that `thing` has."""
        pick, some = self.rng.choice, self._some
        net, name = thing.get("net") or self._key(design, "net"), pick(_NAMES)
        match kind:
            case "net":
                return {"name": name, "tags": some(["a", "b"], 0, 1, 2)}
            case "subnet":
                return {
                    "net": net,
                    "cidr": pick(_RANGES),
                    "gateway": pick((None, None, "other", "none")),
                    "pool": pick((False, False, True)),
                    "dns": some(["192.0.2.53", "192.0.2.54"], 0, 1, 2),
                    "router": self._key(design, "router", unset=0.15),
                    "leg": pick((None, None, None, None, 7, 8)),  # the router's own port
                    "dhcp": pick((None, False)),
                    "route": pick((False, False, True)),
                }
            case "router":
                return {"name": name, "outside": self.rng.random() < 0.85}
            case "group":
                places = (None, "inline", "inline", "resource", "described")
                return {"name": name, "rules": {rule: pick(places) for rule in RULES}}
            case "port":
                subnets = some(subnets_of(design, net), 0, 1, 1, 1, 2)
                return {
                    "name": name,
                    "net": net,
                    "ips": [(subnet, pick(_SLOTS)) for subnet in subnets],
                    "bare": pick((False, False, True)),
                    "secured": pick((None, None, True, False)),
                    "groups": some(design["group"], 0, 1, 2),
                    "pairs": pick((False, False, True)),
                }
            case "server":
                return {
                    "name": name,
                    "ports": some(design["port"], 0, 1, 1, 2),
                    "nics": [self._nic(design, each) for each in some(design["net"], 0, 1)],
                    "groups": some(design["group"], 0, 1, 2),
                    "image": pick(("cirros", "cirros-next")),
                    "flavor": pick(("m1.tiny", "m1.small")),
                    "user_data": pick((None, "one", "two")),
                    "metadata": pick(_METADATA),
                }
            case "fip":
                port = self._key(design, "port", unset=0.1)
                tied_by = pick(("itself", "association", "server"))
                return {"port": port, "tied_by": tied_by, "exact": pick((False, True))}
            case "volume":
                return {
                    "name": name,
                    "size": pick((1, 2)),
                    "metadata": pick(_METADATA),
                    "server": self._key(design, "server", unset=0.2),
                    "mount": pick((None, "/dev/vdc", "/dev/vdd")),
                }
            case "zone":
                return {"name": name, "label": pick(("a", "b")), "ttl": pick((300, 600))}
        return {
            "zone": self._key(design, "zone"),
            "label": pick(("www", "mail")),
            "type": pick(("A", "A", "A", "CNAME", *RECORDS)),
            "variant": pick((0, 1)),
            "ttl": pick((None, 60, 120)),
            "port": self._key(design, "port", unset=0.3),
            "server": self._key(design, "server", unset=0.2),
        }
