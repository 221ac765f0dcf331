"""`--stage`, which makes STACK a name in hotplate.toml. `check` loads this, so imports are late."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from hotplate.errors import HotplateError

if TYPE_CHECKING:
    from hotplate.app import Workspace
    from hotplate.app.stages.deployed import DeployedStage
    from hotplate.app.stages.request import StageNames
    from hotplate.project.settings import Settings
    from hotplate.project.stages import Stage

_NAME_KEY, _CHOICE_KEY = "hotplate.stage", "hotplate.chosen_stage"  # in `Context.meta`


class ChosenStage(NamedTuple):
    """The stage that `--stage` names, in the project around the working directory."""

    project: Settings
    stage: Stage

    @property
    def names(self) -> StageNames:
        from hotplate.app.stages.request import names_of

        return names_of(self.project, self.stage)

    def deployed(self, workspace: Workspace) -> DeployedStage:
        from hotplate.app.stages.deployed import DeployedStage

        return DeployedStage(workspace.store, self.names)

    def stack_name(self, workspace: Workspace, key: str) -> str:
        """The name in the state of a stack that is in the file, or that has left it."""
        if key in self.stage.stacks:
            return self.stage.stacks[key].name
        return self.deployed(workspace).name_of(key)

    def applied_to(self, workspace: Workspace, options: dict[str, Any]) -> dict[str, Any]:
        """A command's options, with the stack's `name` and its `cloud` as the stage has them."""
        from hotplate.app.stages.request import cloud_of

        if options.get("name") is not None:
            options = options | {"name": self.stack_name(workspace, options["name"])}
        if "cloud" in options:
            options = options | {"cloud": cloud_of(self.stage, options["cloud"])}
        return options


def chosen_stage(ctx: click.Context | None = None) -> ChosenStage | None:
    """The stage of the running command. The file is read once, when it is first needed."""
    meta = (ctx or click.get_current_context()).meta
    if meta.get(_NAME_KEY) is not None and _CHOICE_KEY not in meta:
        from hotplate.project.settings import settings_for

        project = settings_for(Path())
        meta[_CHOICE_KEY] = ChosenStage(project, project.stage(meta[_NAME_KEY]))
    return meta.get(_CHOICE_KEY)


def command_for(command: str, name: str) -> str:
    """The command line for a stack, to offer as a next step. Under `--stage`, it names the stage.

    The stack's name alone would be looked up in another state, if the stage has its own.
    """
    if (chosen := chosen_stage()) and (key := chosen.stage.key_of(name)):
        return f"hotplate {command} --stage {chosen.stage.name} {key}"
    return f"hotplate {command} {name}" + (" --existing" if command == "up" else "")


def stage_advice(name: str) -> str | None:
    """How to reach a stack of this name that a stage keeps in its own state, if there is one."""
    from hotplate.project.settings import settings_for

    try:
        stages = settings_for(Path()).stages.values()
    except HotplateError:
        return None
    for stage in stages:
        if stage.state and (key := stage.key_of(name)):
            return (
                f"The stage {stage.name} has its own state. "
                f"Write `--stage {stage.name} {key}` in place of `{name}`."
            )
    return None


def _remember(ctx: click.Context, option: click.Parameter, name: str | None) -> None:
    ctx.meta[_NAME_KEY] = name


def _stage_names(ctx: click.Context, option: click.Parameter, start: str) -> list[str]:
    from hotplate.project.settings import settings_for

    try:
        return [name for name in settings_for(Path()).stages if name.startswith(start)]
    except HotplateError:
        return []


def stage_option(help: str = "Take STACK from this stage of hotplate.toml.") -> Callable[..., Any]:
    """`--stage`. The command finds it with `chosen_stage`, and `pass_workspace` applies it."""
    return click.option(
        "--stage",
        metavar="NAME",
        expose_value=False,
        callback=_remember,
        shell_complete=_stage_names,
        help=help,
    )


def or_for_stage(other: Callable[..., Any]) -> Callable[..., Any]:
    """Under `--stage`, call `other` in the command's place. It stands below `pass_workspace`.

    `other` gets the workspace, the chosen stage, the `keys` of the stacks and the other options.
    The command itself gets the `name` of its one stack.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def choose(workspace: Workspace, *, name: str | None, **options: Any) -> Any:
            keys = options.pop("keys", ())
            if (chosen := chosen_stage()) is None:
                return command(workspace, name=name, **options)
            return other(workspace, chosen, keys, **options)

        return choose

    return decorate


def one_or_keys(command: Callable[..., Any], *, optional: bool) -> Callable[..., Any]:
    """Gives the command its arguments as the `keys` of a stage's stacks, or as one `name`."""

    @wraps(command)
    def sort(*args: Any, **options: Any) -> Any:
        ctx, names = click.get_current_context(), options.pop("name")
        if ctx.meta.get(_NAME_KEY) is not None:
            return command(*args, name=None, keys=list(dict.fromkeys(names)), **options)
        if len(names) > 1:
            ctx.fail("Got more than one STACK. Only --stage takes several.")
        if not names and not optional:
            ctx.fail("Missing argument 'STACK'. Give one, or a stage with --stage.")
        return command(*args, name=names[0] if names else None, **options)

    return sort
