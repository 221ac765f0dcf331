"""Drafts of security groups and their rules.

A rule stands in its group's `rules` wherever it can. It is a resource of its own if it belongs to
the group `default`, or if two groups would otherwise each need the other first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from hotplate.catalog.security_rules import rule_key
from hotplate.cloud.transport import Json
from hotplate.drivers.neutron.security import STOCK_RULES
from hotplate.importing.generating.drafts import Draft, objections, properties_from, ref_to
from hotplate.importing.generating.kinds import RULE, SECURITY_GROUP
from hotplate.importing.generating.listing import Listing
from hotplate.importing.generating.networks import description_of
from hotplate.tree.graph import reachable

_STOCK = {rule_key(each) for each in STOCK_RULES}


def drafts(listing: Listing) -> Iterator[Draft]:
    groups = listing.free(SECURITY_GROUP)
    apart = _closing_a_cycle([rule for group in groups for rule in _rules_of(group)])
    for group in groups:
        yield from _group(listing, group, apart)
    if default := default_group(listing):
        yield from _added_to_default(listing, listing.seen[SECURITY_GROUP][default])


def default_group(listing: Listing) -> str | None:
    """The id of the project's group `default`."""
    groups = filter(listing.is_in_project, listing.seen[SECURITY_GROUP].values())
    return next((each["id"] for each in groups if each["name"] == "default"), None)


def _rules_of(group: Json) -> list[Json]:
    def order(rule: Json) -> tuple[object, ...]:
        return rule["direction"] == "egress", rule["port_range_min"] or 0, str(rule_key(rule))

    return sorted(group["security_group_rules"], key=order)


def _closing_a_cycle(rules: list[Json]) -> set[str]:
    """The ids of the rules that cannot stand in their group."""
    remotes: dict[str, list[str]] = defaultdict(list)
    apart = set()
    # Those for every protocol go first, because a rule by itself cannot say that.
    for rule in sorted(rules, key=lambda each: each["protocol"] is not None):
        group, remote = rule["security_group_id"], rule["remote_group_id"]
        if remote in (None, group):
            continue
        if group in reachable([remote], remotes.__getitem__):
            apart.add(rule["id"])
        else:
            remotes[group].append(remote)
    return apart


def _group(listing: Listing, group: Json, apart: set[str]) -> Iterator[Draft]:
    inside, is_complete = [], True
    for rule in _rules_of(group):
        if owner := listing.owners.of(RULE, rule["id"]):
            listing.leave_to(owner, RULE, rule["id"])
            is_complete &= not owner.in_heat  # a group knows the rules of this state's stacks
        elif reason := _unsayable(rule, is_apart=rule["id"] in apart):
            listing.leave_out(RULE, rule["id"], reason)
            is_complete = False
        elif rule["id"] in apart:
            yield _rule(group, rule)
        else:
            inside.append(rule)
    egress = [each for each in inside if each["direction"] == "egress"]
    if set(map(rule_key, egress)) == _STOCK and not any(map(description_of, egress)):
        inside = [each for each in inside if each not in egress]
    properties = properties_from(SECURITY_GROUP, group, stateful=True)
    # `openstack` gives a group its name as its description, and so that is kept like any other.
    properties["description"] = description_of(group) or None
    properties["rules"] = list(map(_entry, inside))
    draft = Draft(SECURITY_GROUP, group["id"], group["name"], properties)
    draft.note_gaps(group, {"tags": None})
    if not egress:
        draft.gaps.append("no template can forbid all egress, so a copy would allow it")
    if not (egress and is_complete):
        draft.ignored.append("rules")
        draft.gaps.append("its rules are in ignore_changes, because the template differs from them")
    yield draft


def _entry(rule: Json) -> Json:
    """The rule as an item of `rules`."""
    entry = {name: value for name, value in rule.items() if value != ""}
    if remote := entry.pop("remote_group_id"):
        entry["remote_mode"] = "remote_group_id"
        entry["remote_group_id"] = None if remote == rule["security_group_id"] else remote
    first = (
        "description",
        "direction",
        "ethertype",
        "protocol",
        "port_range_min",
        "port_range_max",
    )
    return dict.fromkeys(first) | entry


def _rule(group: Json, rule: Json) -> Draft:
    words = group["name"], rule["direction"], rule["protocol"], rule["port_range_min"]
    label = " ".join(str(each) for each in words if each is not None)
    draft = Draft(RULE, rule["id"], label, properties_from(RULE, rule))
    draft.comes_with.append(ref_to(SECURITY_GROUP, group["id"]))
    return draft


def _unsayable(rule: Json, *, is_apart: bool) -> str | None:
    if rule.get("remote_address_group_id"):
        return "no template can name a rule's address group"
    if is_apart and rule["protocol"] is None:
        return f"it must be a resource of its own, and {RULE} cannot allow every protocol"
    return next(objections(Draft(SECURITY_GROUP, "", "", {"rules": [_entry(rule)]})), None)


def _added_to_default(listing: Listing, group: Json) -> Iterator[Draft]:
    own = {"direction": "ingress", "remote_group_id": group["id"]}
    stock = _STOCK | {rule_key(each | own) for each in STOCK_RULES}
    for rule in _rules_of(group):
        if rule_key(rule) in stock:
            continue
        if owner := listing.owners.of(RULE, rule["id"]):
            listing.leave_to(owner, RULE, rule["id"])
        elif reason := _unsayable(rule, is_apart=True):
            listing.leave_out(RULE, rule["id"], reason)
        else:
            yield _rule(group, rule)
