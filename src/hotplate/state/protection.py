"""Which of a stack's resources and snapshots nothing may destroy."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import field

from hotplate.address import Address
from hotplate.patterns import covers, covers_snapshot, includes, overlap
from hotplate.state.forms import Form


class Rule(Form):
    """One `protect` or `unprotect`."""

    pattern: str = field(name="pattern")
    protects: bool = field(name="protects")


class Protection(Form):
    """Rules in the order in which they were given. Of those that fit, the last one decides."""

    rules: Sequence[Rule] = field(name="rules", default=())
    after: int = field(name="after", default=0)  # the latest operation when `protect` last ran

    def __bool__(self) -> bool:
        return bool(self.rules)

    def covers(self, address: Address) -> bool:
        fitting = (rule for rule in reversed(self.rules) if covers(rule.pattern, address))
        return next((rule.protects for rule in fitting), False)

    def covers_snapshot(self, id: str, name: str | None) -> bool:
        fitting = (rule for rule in reversed(self.rules) if covers_snapshot(rule.pattern, id, name))
        return next((rule.protects for rule in fitting), False)

    def includes(self, pattern: str) -> bool:
        """Whether all that the pattern can cover is protected already."""
        for rule in reversed(self.rules):
            if rule.protects and includes(rule.pattern, pattern):
                return True
            if not rule.protects and overlap(rule.pattern, pattern):
                return False
        return False

    def with_patterns(self, patterns: Iterable[str]) -> Protection:
        """The protection, with these patterns protected too."""
        result = self
        for pattern in patterns:
            result = result.with_rule(pattern, protects=True)
        return result

    def with_rule(self, pattern: str, *, protects: bool) -> Protection:
        rules = [rule for rule in self.rules if not includes(pattern, rule.pattern)]
        rules.append(Rule(pattern, protects))
        while rules and not rules[0].protects:  # it has nothing to lift
            del rules[0]
        return self.evolve(rules=rules)

    def after_move(self, old: Address, new: Address, moved: Iterable[Address]) -> Protection:
        """The protection once the resources at `moved`, at or below `old`, stand under `new`."""
        rules = []
        for rule in self.rules:
            named = Address.parse(rule.pattern)
            if old.contains(named):
                rule = rule.evolve(pattern=str(named.moved(old, new)))
            rules.append(rule)
        result = self.evolve(rules=rules)
        for address in sorted(moved):
            if self.covers(address) and not result.covers(now := address.moved(old, new)):
                result = result.with_rule(str(now), protects=True)
        return result
