"""The files that are open, and the stacks that they are part of."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hotplate.check import check
from hotplate.check.findings import distinct
from hotplate.check.model import CheckModel
from hotplate.check.walk import model_of
from hotplate.editor.repairing import Repaired, repair_text
from hotplate.errors import HotplateError
from hotplate.language.bundle import is_url
from hotplate.language.diagnostics import Diagnostic, Span, TemplateError
from hotplate.language.nodes import YamlNode
from hotplate.language.program import Program
from hotplate.language.template import Template
from hotplate.language.versions import VERSION_KEYS
from hotplate.limits import Limits
from hotplate.project.discovery import discover
from hotplate.project.settings import SETTINGS_FILE, Stack, settings_for
from hotplate.project.sources import load_bundle, path_in
from hotplate.project.stage_check import check_stages
from hotplate.project.toml_file import SettingError
from hotplate.tree.scope import Node, TemplateScope

_FOLDERS_UP = 2  # how far above a file its root template is sought, with no hotplate.toml
_HEAD = 100_000  # characters, in which a template states its version


class Analysis:
    """One stack, with unsaved texts in place of its files. Nothing is fetched by URL."""

    def __init__(self, stack: Stack, texts: Mapping[Path, str], limits: Limits) -> None:
        self.stack = stack
        template, environments, parameters, _ = stack
        names = list(map(str, environments))
        bundle = load_bundle(str(template), names, parameters, limits=limits, overrides=texts)
        self.program = Program(bundle, limits)
        self.names = {self.path_of(name): name for name in bundle.files if not is_url(name)}

    def path_of(self, name: str) -> Path:
        return path_in(self.program.bundle, name)

    @cached_property
    def model(self) -> CheckModel:
        return model_of(self.program, complete=False)

    def findings(self) -> Iterator[Diagnostic]:
        """The stack's findings, with absolute paths as their files."""

        def placed(span: Span) -> Span:
            is_file = self.path_of(span.file) in self.names
            return span._replace(file=str(self.path_of(span.file))) if is_file else root

        root = Span(str(self.stack.template))
        settings, limits = settings_for(self.stack.template), self.program.limits
        ruleset = settings.rules.load(limits).joined(self.stack.rules.load(limits))
        for each in check(self.program, ignore=settings.ignore, ruleset=ruleset):
            yield each.relocated(placed)


class Project:
    """The open files, and the analyses of the stacks that they are part of."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.folders: Sequence[Path] = ()  # those of the editor's workspace
        self._open: dict[Path, Repaired] = {}
        self._on_disk: dict[Path, list[Analysis]] = {}  # by folder

    def edit(self, path: Path, text: str) -> None:
        is_yaml = path.name != SETTINGS_FILE
        self._open[path] = repair_text(text, self.limits) if is_yaml else Repaired(text)

    def close(self, path: Path) -> None:
        self._open.pop(path, None)

    def text_of(self, path: Path) -> str:
        """The text of an open file, repaired."""
        return self._open[path].text

    def _texts(self) -> dict[Path, str]:
        return {path: repaired.text for path, repaired in self._open.items()}

    def forget_disk(self) -> None:
        self._on_disk.clear()

    def analyses(self, path: Path, text: str | None = None) -> Iterator[Analysis]:
        """The analysis of each stack that an open file is part of, perhaps with another `text`."""
        if path not in self._open or path.name == SETTINGS_FILE:
            return
        texts = self._texts()
        if text is not None:
            texts[path] = repair_text(text, self.limits).text
        reached = False
        for stack in self._stacks_around(path):
            with suppress(TemplateError):  # its findings say what cannot be read
                if path in (analysis := Analysis(stack, texts, self.limits)).names:
                    reached = True
                    yield analysis
        if not reached and _is_template(texts[path]):
            yield Analysis(Stack(path), texts, self.limits)

    def findings(self) -> list[Diagnostic]:
        """The findings of every stack that an open file is part of, by absolute paths."""
        found: list[Diagnostic] = []
        checked: list[Stack] = []
        for path, repaired in self._open.items():
            try:
                analyses = list(self.analyses(path))
                for analysis in analyses:
                    if analysis.stack not in checked:
                        checked.append(analysis.stack)
                        found += filter(self._is_no_echo, analysis.findings())
            except HotplateError as error:
                found.append(_as_finding(error, path))
                continue
            if analyses and repaired.fault:
                found.append(
                    repaired.fault._replace(span=repaired.fault.span._replace(file=str(path)))
                )
        return distinct([*found, *self._findings_in_settings()])

    def _findings_in_settings(self) -> Iterator[Diagnostic]:
        """What is wrong between the stacks of each project that an open file is in."""
        texts, seen = self._texts(), set()
        for path in self._open:
            try:
                settings = settings_for(path, texts)
            except HotplateError as error:  # an open template tells of it too
                if path.name == SETTINGS_FILE:
                    yield _as_finding(error, path)
                continue
            if settings.folder not in seen:
                seen.add(settings.folder)
                stages = settings.stages.values()
                yield from check_stages(stages, self.limits, settings.ignore, texts)[1]

    def _is_no_echo(self, found: Diagnostic) -> bool:
        """Whether a finding is about the user's text, and not about a line that was repaired."""
        repaired = self._open.get(Path(found.span.file))
        return repaired is None or found.span.line not in repaired.lines

    def _stacks_around(self, path: Path) -> list[Stack]:
        """The stacks that reach a file on disk, from the nearest folder where one includes it."""
        own: list[Stack] = []
        for folder in self._folders_around(path):
            reaching = [each.stack for each in self._stacks_in(folder) if path in each.names]
            if any(stack.template != path for stack in reaching):
                return reaching
            own = own or reaching
        return own

    def _folders_around(self, path: Path) -> Iterable[Path]:
        if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
            return []
        if (project := settings_for(path).folder).is_absolute():
            return [project]
        above = path.parents[1 : 1 + _FOLDERS_UP]
        return [path.parent, *(f for f in above if any(map(f.is_relative_to, self.folders)))]

    def _stacks_in(self, folder: Path) -> list[Analysis]:
        if folder not in self._on_disk:
            self._on_disk[folder] = []
            with suppress(HotplateError):  # an unreadable neighbour costs the file only its context
                settings = settings_for(folder)
                staged, _ = check_stages(settings.stages.values(), self.limits)
                settings = settings._replace(stacks=[*settings.stacks, *staged])
                for stack in discover(folder, settings, self.limits).stacks:
                    with suppress(HotplateError):
                        self._on_disk[folder].append(Analysis(stack, {}, self.limits))
        return self._on_disk[folder]


def _as_finding(error: HotplateError, path: Path) -> Diagnostic:
    """An error that keeps an open file from being checked, at its line if it is in that file."""
    if isinstance(error, SettingError) and error.span.file == str(path):
        return Diagnostic("", error.problem, error.span, error.advice)
    return Diagnostic("", error.message, Span(str(path)), error.advice)


def _is_template(text: str) -> bool:
    """Whether a text is a template. Editors send every YAML file, and most are none of ours."""
    return any(
        line.lstrip("\ufeff{ \"'").startswith(VERSION_KEYS) for line in text[:_HEAD].split("\n")
    )


class FileContext:
    """One open file, seen from one stack that it is part of."""

    def __init__(self, analysis: Analysis, path: Path) -> None:
        self.analysis = analysis
        self.program = analysis.program
        self.path = path
        self.file = analysis.names[path]
        self.is_environment = self.file in self.program.bundle.environments
        self.template = self.program.template(self.file)
        self.document: YamlNode = self.template.document

    def model_from(self, template: Template) -> CheckModel:
        """The model with a template as the root, under the same registry and defaults."""
        if template is self.program.root:
            return self.analysis.model
        return model_of(self.program.rooted_at(template.file), complete=False)

    @cached_property
    def model(self) -> CheckModel:
        """The stack's model, or this file's own if a mistake above keeps the walk from it."""
        whole = self.analysis.model
        return whole if whole.instances(self.template) else self.model_from(self.template)

    @cached_property
    def scope(self) -> TemplateScope | None:
        return next(iter(self.model.instances(self.template)), None)

    def node(self, name: str) -> Node | None:
        """A resource of this file, even one that its condition switches off."""
        found = self.model.named_in(self.template, name)
        return found.node if found else None
