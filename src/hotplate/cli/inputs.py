"""The environments and parameters that a command is given, and the bundle that they make."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hotplate.cli.terminal import note, plain

if TYPE_CHECKING:
    from hotplate.language.bundle import Bundle
    from hotplate.language.program import Program
    from hotplate.language.values import Value
    from hotplate.limits import Limits
    from hotplate.project.sources import Pipes, Sources

_AFTER_SEMICOLON = re.compile(r";([^;=]+)=")


class Inputs(NamedTuple):
    """What the options say. A key may be repeated, so each has a list of values or files.

    One command may load them for several stacks. It reads a pipe once, and gives a note once.
    """

    environments: Sequence[str]
    parameters: Mapping[str, Sequence[Value]]
    parameter_files: Mapping[str, Sequence[str]]
    allow_remote: bool
    pipes: Pipes
    noted: set[str]

    def bundle(self, template: str | None, limits: Limits, stored: Bundle | None = None) -> Bundle:
        """The bundle alone. `stored` is the revision that it will be laid over, if any."""
        return self.sources(template, limits, stored).bundle

    def sources(
        self, template: str | None, limits: Limits, stored: Bundle | None = None
    ) -> Sources:
        from hotplate.language.program import Program
        from hotplate.project.sources import load_sources

        files = {key: paths[-1] for key, paths in self.parameter_files.items()}
        sources = load_sources(
            template,
            self.environments,
            {key: values[-1] for key, values in self.parameters.items()},
            files,
            allow_remote=self.allow_remote,
            limits=limits,
            pipes=self.pipes,
        )
        bundle = sources.bundle
        for given, name in zip(self.environments, bundle.environments, strict=True):
            if not bundle.files[name]:
                self._note(f"the environment {given} is empty")
        is_plain = all(
            len(each) == 1 and ";" not in str(*each) for each in self.parameters.values()
        )
        if is_plain and not files:
            return sources
        program = Program(stored.overlaid(bundle) if stored else bundle, limits)
        self._note_files(sources, program)
        self._note_semicolons(program)
        values = {**bundle.parameters, **self._repeated(program)}
        return sources._replace(bundle=bundle._replace(parameters=values))

    def _note_files(self, sources: Sources, program: Program) -> None:
        """Say where a parameter's value may not be what its file seems to hold."""
        for key, (*dropped, file) in self.parameter_files.items():
            text, encoding = sources.bundle.parameters[key], sources.parameter_encodings[key]
            declared = program.root.parameters.get(key)
            keeps_spaces = declared and declared.type in ("string", "comma_delimited_list")
            if dropped:
                self._note(f"{key} is given several files: dropped {', '.join(dropped)}")
            if encoding is None:
                self._note(f"{file} is not Unicode text, so {key} is given it in base64")
            elif encoding.endswith(("-le", "-be")):  # with no byte order mark, it may be binary
                self._note(f"{file} is read as {encoding.upper()} text")
            elif not text:
                self._note(f"{file} is empty, and so is {key}")
            elif keeps_spaces and text[-1].isspace() and "\n" not in text.strip():
                self._note(f"{file} ends with a line break or a space, which is part of {key}")

    def _repeated(self, program: Program) -> dict[str, Value]:
        """The lists that repeated keys make. A parameter of another type keeps its last value."""
        from hotplate.language.parameters import LIST_PARAMETER
        from hotplate.language.values import show
        from hotplate.tree.secrecy import secrecy_of

        lists: dict[str, Value] = {}
        for key, (*earlier, last) in self.parameters.items():
            declared = program.root.parameters.get(key)
            if earlier and declared and declared.type == LIST_PARAMETER:
                lists[key] = [*earlier, last]
            elif dropped := [each for each in earlier if each != last]:
                is_public = declared and not secrecy_of(program).hides(program.root, key)
                shown = ", ".join(map(show, dropped)) if is_public else "all but the last"
                self._note(f"{key} is given several values, and takes one: dropped {shown}")
        return lists

    def _note_semicolons(self, program: Program) -> None:
        """Heat's client reads a lone `a=1;b=2` as two parameters."""
        for key, values in self.parameters.items():
            for other in _AFTER_SEMICOLON.findall(str(values[-1])):
                if other in program.root.parameters and other not in self.parameters:
                    self._note(f"`;{other}=` is part of the value of {key}. Give each its own -P.")

    def _note(self, text: str) -> None:
        if text not in self.noted:
            self.noted.add(text)
            note(plain(f"note: {text}"))
