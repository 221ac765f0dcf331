"""Checks the stacks of a folder, and then each of its templates that none of them opens.

All the findings that come from checking without an environment are made into one.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hotplate.catalog import type_names
from hotplate.check import Ruleset, check_model, cloud_objects, heat_client
from hotplate.check.cloud_objects import CloudName
from hotplate.check.findings import Finding, present
from hotplate.check.model import CheckModel
from hotplate.check.policies import NO_RULESET
from hotplate.check.walk import model_of
from hotplate.errors import HotplateError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic, Span
from hotplate.language.environment import Environment
from hotplate.language.functions.references import ResourceFacade
from hotplate.language.program import Program
from hotplate.language.spelling import nearest
from hotplate.limits import Limits
from hotplate.project.discovery import Folder
from hotplate.project.sources import Sources, load_bundle, path_in

# Gives the cloud's refusal of each name that it cannot resolve.
LookUp = Callable[[Set[CloudName]], Mapping[CloudName, HotplateError]]
Results = Sequence[tuple[Bundle, list[Diagnostic]]]

_MOST_NAMED = 5
_SLIP = 0.9  # how like a built-in type a name must be, to be taken for a misspelling of it


class FolderCheck:
    """One run over a folder. For a single template, the folder is empty."""

    def __init__(
        self,
        folder: Folder,
        ignore: Collection[str],
        ruleset: Ruleset,
        limits: Limits,
        look_up: LookUp | None = None,
    ) -> None:
        self.results: list[tuple[Bundle, list[Diagnostic]]] = []
        self.undecided = 0  # assertions of policies
        self._folder = folder
        self._ignore = ignore
        self._ruleset = ruleset
        self._limits = limits
        self._look_up = look_up
        self._missing = MissingEnvironments(folder, limits)
        self._opened: set[Path] = set()
        # The first stack that has each file in its bundle, and the file's name there.
        self._holders: dict[Path, tuple[Program, Sources, str]] = {}

    def add(self, sources: Sources, own: Ruleset = NO_RULESET) -> None:
        """Check a stack, which may have rules of its own beside those of the folder."""
        bundle = sources.bundle
        program = Program(bundle, self._limits)
        for name in bundle.files:
            self._holders.setdefault(path_in(bundle, name), (program, sources, name))
        is_nested = path_in(bundle, bundle.template) in self._folder.nested
        self._check(program, sources, self._ruleset.joined(own), is_nested)

    def check_the_rest(self) -> Iterator[Path]:
        """Check each template that no stack has opened, under the environment that maps it.

        Those that no stack has even read are yielded, for the caller to `add`.
        """
        for path in self._folder.templates:
            if path in self._opened:
                continue
            if path in self._holders:
                program, sources, name = self._holders[path]
                self._check(program.rooted_at(name), sources, self._ruleset, is_nested=True)
            else:
                yield path

    def findings(self) -> list[Finding]:
        return [
            finding
            for bundle, found in self._missing.folded(self.results)
            for finding in present(found, bundle, self._limits)
        ]

    def _check(self, program: Program, sources: Sources, ruleset: Ruleset, is_nested: bool) -> None:
        bundle, model = program.bundle, model_of(program, complete=False)
        others = list(heat_client.check(model, sources.encodings))
        if self._look_up:
            others += cloud_objects.check(model, self._look_up(cloud_objects.names_in(model)))
        found, undecided = check_model(model, self._ignore, ruleset, others)
        self.undecided += undecided
        if is_nested:
            found = [each for each in found if not _is_for_want_of_a_parent(model, each)]
        self.results.append((bundle, found))
        self._missing.look_at(model, found, is_nested)
        # A template that cannot be read is reported at its user, and has no scope in the model.
        used = filter(None, (each.node.template for each in model.resources.values()))
        names = {*model.templates, *(template.file for template in used)}
        self._opened.update(path_in(bundle, name) for name in names)


def _is_for_want_of_a_parent(model: CheckModel, found: Diagnostic) -> bool:
    """Whether a finding arises only because a nested template is checked as a root."""
    if found.span.file in model.program.bundle.environments:
        return found.code in ("unknown-parameter", "unused-default", "unused-mapping")
    return not found.chain and isinstance(model.call_at(found.span), ResourceFacade)


class _Use(NamedTuple):
    """A place that needs something from an environment."""

    bundle: Bundle
    found: Diagnostic
    name: str  # of a type, or of a parameter that needs a default


class MissingEnvironments:
    def __init__(self, folder: Folder, limits: Limits) -> None:
        self._folder = folder
        self._limits = limits
        # By the environment of the folder that would serve them, or None if there is none.
        self._uses: dict[Path | None, list[_Use]] = {}

    def look_at(self, model: CheckModel, findings: Sequence[Diagnostic], is_nested: bool) -> None:
        """Note which of a stack's findings an environment would remove.

        A root that `is_nested` counts on the parameter_defaults of whichever stack uses it.
        """
        bundle = model.program.bundle
        needs = _needs(model) if self._folder.stacks else {}
        taken = {path_in(bundle, name) for name in bundle.environments}
        for found in findings:
            # A name that the message masks is a secret.
            names = [n for n in needs.get((found.code, found.span), ()) if n in found.message]
            if not names:
                continue
            givers = [path for path in self._givers(found.code, names) if path not in taken]
            if givers:
                giver = max(givers, key=lambda path: self._fitness(path, bundle))
            elif not taken and (
                _is_custom(names[0]) if found.code == "unknown-type" else is_nested
            ):
                giver = None
            else:
                continue
            self._uses.setdefault(giver, []).extend(_Use(bundle, found, name) for name in names)

    def folded(self, results: Results) -> Results:
        """The results, with one finding in place of all that lack the same environment."""
        dropped = {(id(use.bundle), use.found) for uses in self._uses.values() for use in uses}
        kept = [
            (bundle, [each for each in found if (id(bundle), each) not in dropped])
            for bundle, found in results
        ]
        return [*kept, *(_summary(giver, uses) for giver, uses in self._uses.items())]

    def _givers(self, code: str, names: Sequence[str]) -> Iterator[Path]:
        for path, environment in self._environments.items():
            types, defaults = environment.registry.top.entries, environment.parameter_defaults
            if code == "missing-property":
                gives = all(name in defaults for name in names)
            else:
                prefixes = tuple(each[:-1] for each in types if each.endswith("*"))
                gives = names[0] in types or names[0].startswith(prefixes)
            if gives:
                yield path

    def _fitness(self, path: Path, bundle: Bundle) -> tuple[int, bool, int]:
        """The best environment is near the stack, and named already, and maps the most."""
        shared = os.path.commonpath([path, bundle.origin])
        return len(shared), path in self._uses, len(self._environments[path].registry.top.entries)

    @cached_property
    def _environments(self) -> dict[Path, Environment]:
        found = {}
        for path in self._folder.environments:
            with suppress(HotplateError):  # one that cannot be read gives nothing
                bundle = load_bundle(None, [str(path)], limits=self._limits)
                found[path] = Environment(bundle, self._limits, lambda _: None)
        return found


def _needs(model: CheckModel) -> dict[tuple[str, Span], list[str]]:
    """The types and the defaults that are lacking, by the code and place of their findings."""
    needs = {
        ("unknown-type", each.node.type_span): [each.node.target.name]
        for each in model.resources.values()
        if each.node.target.fault
    }
    defaults = model.program.environment.parameter_defaults
    for scope in model.scopes:
        if scope.owner and scope.owner.resolved:
            given = scope.owner.resolved.properties
            needs["missing-property", scope.owner.span] = [
                name
                for name, parameter in scope.template.parameters.items()
                if not (parameter.has_default or name in given or name in defaults)
            ]
    return needs


def _is_custom(name: str) -> bool:
    """Whether a type is one for a registry to map, and not a slip for a built-in one."""
    family, separator, _ = name.rpartition("::")
    has_relatives = any(each.startswith(family + separator) for each in type_names())
    return not has_relatives and nearest(name, type_names(), _SLIP) is None


def _summary(giver: Path | None, uses: list[_Use]) -> tuple[Bundle, list[Diagnostic]]:
    bundle, found, _ = min(uses, key=lambda use: use.found.severity != "error")
    places = {(use.bundle.display(use.found.span.file), *use.found.span[1:]) for use in uses}
    names = sorted({use.name for use in uses})
    if len(places) > 1 or len(names) > 1:
        listed = ", ".join(names[:_MOST_NAMED])
        if len(names) > _MOST_NAMED:
            listed += f" and {len(names) - _MOST_NAMED} more"
        where = f"{len(places)} places need" if len(places) > 1 else "this needs"
        found = found._replace(message=f"an environment is missing: {where} {listed}")
    elif giver is None:
        return bundle, [found]
    if giver is None:
        advice = (
            "Pass one with -e, with types in resource_registry and values in parameter_defaults."
        )
    else:
        advice = f"Pass -e {os.path.relpath(giver)}, or list it with the stack in hotplate.toml."
    return bundle, [found._replace(help=advice)]
