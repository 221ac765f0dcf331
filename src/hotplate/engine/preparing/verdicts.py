"""What policies say of a plan."""

from __future__ import annotations

from collections.abc import Iterator

from hotplate.check.policies import Ruleset
from hotplate.language.diagnostics import Diagnostic, Span, warning
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.plan.changes import Plan


def with_verdicts(plan: Plan, ruleset: Ruleset, limits: Limits) -> Plan:
    """The plan, with a fault or a warning for each policy that its resources are known to break."""
    if not ruleset.policy_files:
        return plan
    from hotplate.check.judging import Judge  # it loads yaql

    found = Judge(ruleset.policies(limits), limits).findings(plan.resources)
    if any(each.severity == "error" for each in found):
        return plan._replace(faults=[*plan.faults, *found], resources=())
    return plan._replace(warnings=[*plan.warnings, *found], resources=())


def dropped_policies(old: Ruleset, new: Ruleset, program: Program) -> Iterator[Diagnostic]:
    """A warning if an update leaves out policies that the stack has."""
    if old.policy_files:
        before, after = ({each.code for each in one.policies(program.limits)} for one in (old, new))
        if dropped := sorted(before - after):
            message = f"the stack will no longer be held to {', '.join(dropped)}"
            advice = "To keep a policy, give --policy again, or list its file in hotplate.toml."
            found = warning("dropped-policy", message, Span(program.root.file), advice)
            yield found._replace(quotable=False)
