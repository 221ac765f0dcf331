"""Holds an operation to its policies, at the last moment before each call to the cloud."""

from __future__ import annotations

from hotplate.check.policies import NO_RULESET, PolicyFile, Ruleset
from hotplate.engine.runtime.reporter import Reporter
from hotplate.language.diagnostics import TemplateError
from hotplate.limits import Limits
from hotplate.state.records import CREATE, IN_PROGRESS, UPDATE, Action, Settings
from hotplate.state.resources import ResourceState
from hotplate.tree.expanded import Expanded


def ruleset_of(settings: Settings, operators: Ruleset = NO_RULESET) -> Ruleset:
    """All that binds a stack: the rules of the engine's operator, and those that it has stored."""
    files = [PolicyFile(name, text) for name, text in settings.policy_files.items()]
    return operators.joined(Ruleset(settings.selected, files))


class PolicyCheck:
    """Judges each resource that is about to be made or changed, with its real values."""

    def __init__(self, ruleset: Ruleset, limits: Limits, reporter: Reporter) -> None:
        from hotplate.check.judging import Judge  # it loads yaql

        self._judge, self._reporter = Judge(ruleset.policies(limits), limits), reporter

    def check(self, resource: Expanded, row: ResourceState | None) -> None:
        """Raise TemplateError if it breaks a policy. A warning becomes an event of the row."""
        found = [
            each._replace(message=f"{each.message} [{each.code}]")
            for _, each in self._judge.violations(resource)
        ]
        if errors := [each for each in found if each.severity == "error"]:
            raise TemplateError(errors)
        if row is not None:
            action: Action = CREATE if row.blank else UPDATE
            for each in found:
                self._reporter.emit_event(row, action, IN_PROGRESS, f"warning: {each.message}")
