"""The random sequences again, with every update made from a saved plan, sooner or later."""

from collections import Counter
from contextlib import suppress

import pytest

from hotplate.errors import HotplateError
from tests.data_loss.operator import PATTERNS, Operator
from tests.data_loss.test_random_sequences import COMMANDS, SEEDS
from tests.support import saving


class SavingOperator(Operator):
    """What may be destroyed is what the plan showed when it was saved, however old it is by now."""

    def __init__(self, home, seed):
        super().__init__(home, seed)
        self.plans = []

    def carry_out(self, prepared, asked_for=None, retains=False):
        if asked_for or prepared.action not in ("CREATE", "UPDATE"):
            super().carry_out(prepared, asked_for, retains)
            return
        random = self.random
        allowed = random.choice([[], ["*"], ["*"], ["*"], random.sample(PATTERNS, 4)])
        licence = self.licence_for(prepared, allowed, None, retains)
        plan = saving.save(self.world, prepared), licence, prepared.options.roll_back_on_failure
        self.plans.append(plan)
        if self.stack and random.random() < 0.5:
            with suppress(HotplateError):
                random.choice([self.meddle, self.meddle, self.snapshot, self.scale, self.move])()
        for each in (plan, plan, random.choice(self.plans)):
            self.apply(*each)

    def apply(self, file, licence, rolls_back):
        self.look()
        licence.older |= self.by_hand  # what has come since is not the plan's own work
        try:
            prepared = saving.prepare(
                self.world, file, licence.allowed, roll_back_on_failure=rolls_back
            )
        except HotplateError as refusal:
            for words in ("stale", "no longer fits"):
                self.tally[words] += words in refusal.message
            return
        self.tally["applied"] += 1
        self.attempt(lambda: self.world.engine.apply(prepared, self.world.transport), licence)


def test_a_saved_plan_destroys_only_what_it_showed(tmp_path):
    tally = Counter()
    for seed in SEEDS[: len(SEEDS) // 3]:
        (operator := SavingOperator(tmp_path / str(seed), seed)).run(COMMANDS)
        tally += operator.tally
    expected = ["applied", "stale", "faults", "deleted volume", "deleted server"]
    assert [each for each in expected if not tally[each]] == []


def test_what_has_come_into_a_zone_since_the_plan_is_not_lost_with_it(tmp_path):
    world = SavingOperator(tmp_path, 0).world
    zone = "{type: OS::Designate::Zone, properties: {name: example.org., email: a@example.org}}"
    world.deploy(f"heat_template_version: wallaby\nresources: {{zone: {zone}}}")
    file = saving.save(world, world.prepare("heat_template_version: wallaby"))
    record = {"name": "late.example.org.", "type": "TXT", "records": ["by hand"]}
    world.ask("post", "dns", f"/zones/{world.ids()['zone']}/recordsets", record)
    with pytest.raises(HotplateError, match="zone would take along"):
        saving.apply(world, file)
    assert world.sandbox.losses() == []
