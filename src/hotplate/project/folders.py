"""Checks the stacks of a folder, and then each of its templates that none of them opens."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Set
from pathlib import Path

from hotplate.check import check_survey
from hotplate.check.findings import Finding, present
from hotplate.check.model import CheckModel
from hotplate.check.rules import cloud_objects, heat_client
from hotplate.check.rules.cloud_objects import CloudName
from hotplate.check.walk import model_of
from hotplate.errors import HotplateError
from hotplate.language.bundle import Bundle
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.functions.references import ResourceFacade
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.project.discovery import Folder
from hotplate.project.missing_environments import MissingEnvironments
from hotplate.project.sources import Sources, absolute

# Gives the cloud's refusal of each name that it cannot resolve.
LookUp = Callable[[Set[CloudName]], Mapping[CloudName, HotplateError]]


class FolderCheck:
    """One run over a folder. For a single template, the folder is empty."""

    def __init__(
        self, folder: Folder, ignore: Collection[str], limits: Limits, look_up: LookUp | None = None
    ) -> None:
        self.results: list[tuple[Bundle, list[Diagnostic]]] = []
        self._folder = folder
        self._ignore = ignore
        self._limits = limits
        self._look_up = look_up
        self._missing = MissingEnvironments(folder, limits)
        self._opened: set[Path] = set()
        # The first stack that has each file in its bundle, and the file's name there.
        self._holders: dict[Path, tuple[Program, Sources, str]] = {}

    def add(self, sources: Sources) -> None:
        """Check a stack."""
        bundle = sources.bundle
        program = Program(bundle, self._limits)
        for name in bundle.files:
            self._holders.setdefault(_path(bundle, name), (program, sources, name))
        self._check(program, sources, _path(bundle, bundle.template) in self._folder.nested)

    def check_the_rest(self) -> Iterator[Path]:
        """Check each template that no stack has opened, under the environment that maps it.

        Those that no stack has even read are yielded, for the caller to `add`.
        """
        for path in self._folder.templates:
            if path in self._opened:
                continue
            if path in self._holders:
                program, sources, name = self._holders[path]
                self._check(program.rooted_at(name), sources, is_nested=True)
            else:
                yield path

    def findings(self) -> list[Finding]:
        return [
            finding
            for bundle, found in self._missing.folded(self.results)
            for finding in present(found, bundle, self._limits)
        ]

    def _check(self, program: Program, sources: Sources, is_nested: bool) -> None:
        bundle, model = program.bundle, model_of(program, complete=False)
        others = list(heat_client.check(model, sources.encodings))
        if self._look_up:
            others += cloud_objects.check(model, self._look_up(cloud_objects.names_in(model)))
        found = check_survey(model, self._ignore, others)
        if is_nested:
            found = [each for each in found if not _is_for_want_of_a_parent(model, each)]
        self.results.append((bundle, found))
        self._missing.look_at(model, found, is_nested)
        # A template that cannot be read is reported at its user, and has no scope in the model.
        used = filter(None, (each.node.template for each in model.resources.values()))
        names = {*model.templates, *(template.file for template in used)}
        self._opened.update(_path(bundle, name) for name in names)


def _path(bundle: Bundle, name: str) -> Path:
    return absolute(Path(bundle.origin, name))


def _is_for_want_of_a_parent(model: CheckModel, found: Diagnostic) -> bool:
    """Whether a finding arises only because a nested template is checked as a root."""
    if found.span.file in model.program.bundle.environments:
        return found.code in ("unknown-parameter", "unused-default", "unused-mapping")
    return not found.chain and isinstance(model.call_at(found.span), ResourceFacade)
