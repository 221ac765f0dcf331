"""The arguments and options that commands share. `check` uses them, so imports here are late."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from hotplate.cli.boundary import FORMAT_KEY
from hotplate.cli.inputs import Inputs as Inputs
from hotplate.cli.stage_options import (
    ChosenStage,
    chosen_stage,
    one_or_keys,
    stage_advice,
    stage_option,
)
from hotplate.errors import HotplateError, NotFoundError, UsageError

if TYPE_CHECKING:
    from hotplate.app import Workspace

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

FILE = click.Path(readable=False)  # for completion alone: whoever reads it reports what is wrong


def _pairs(
    ctx: click.Context, option: click.Parameter, given: Iterable[str]
) -> dict[str, list[str]]:
    """Every value of each key. The messages quote no value, which may be a secret."""
    pairs: dict[str, list[str]] = {}
    for text in given:
        key, equals, value = text.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"write it as {option.metavar}")
        if text != text.encode(errors="replace").decode():
            raise click.BadParameter(f"what is given for {key!r} is not UTF-8 text")
        pairs.setdefault(key, []).append(value)
    return pairs


def _decorated(command: Command, *decorators: Decorator) -> Command:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def input_options(command: Command) -> Command:
    """INPUTS. The command gets `inputs: Inputs`."""

    @wraps(command)
    def gather(*args: Any, **options: Any) -> Any:
        names = ("environments", "parameters", "parameter_files", "allow_remote")
        inputs = Inputs(**{name: options.pop(name) for name in names}, pipes={}, noted=set())
        if twice := sorted(inputs.parameters.keys() & inputs.parameter_files.keys()):
            raise UsageError(f"{twice[0]} is given both with -P and with --parameter-file")
        return command(*args, inputs=inputs, **options)

    return _decorated(
        gather,
        click.option(
            "-e",
            "--environment",
            "environments",
            type=FILE,
            metavar="FILE",
            multiple=True,
            help="An environment. A later one beats an earlier one.",
        ),
        click.option(
            "-P",
            "--parameter",
            "parameters",
            metavar="KEY=VALUE",
            multiple=True,
            callback=_pairs,
            help="A parameter's value. It beats every environment. Repeat a key to make a list.",
        ),
        click.option(
            "--parameter-file",
            "parameter_files",
            metavar="KEY=FILE",
            multiple=True,
            callback=_pairs,
            help="A parameter whose value is a file's contents.",
        ),
        click.option("--allow-remote", is_flag=True, help="Fetch the files that are named by URL."),
    )


def cloud_options(command: Command) -> Command:
    """CLOUD. The command gets `cloud: CloudChoice`, for `Workspace.cloud`."""

    @wraps(command)
    def gather(*args: Any, sandbox: bool, os_cloud: str | None, **options: Any) -> Any:
        from hotplate.app import CloudChoice

        if sandbox and os_cloud is not None:
            raise UsageError("--sandbox and --os-cloud name two clouds", "Give only one of them.")
        if os_cloud == "":
            raise UsageError("--os-cloud is given an empty name")
        return command(*args, cloud=CloudChoice(sandbox, os_cloud), **options)

    return _decorated(
        gather,
        click.option("--sandbox", is_flag=True, help="Use the built-in simulated cloud."),
        click.option("--os-cloud", metavar="NAME", help="Use this cloud of clouds.yaml."),
    )


def formats(*choices: str) -> Decorator:
    """`--format`, whose default is the first choice. The command gets `format: str`."""

    def remember(ctx: click.Context, option: click.Parameter, value: str) -> str:
        ctx.meta[FORMAT_KEY] = value
        return value

    return click.option(
        "--format",
        type=click.Choice(choices),
        default=choices[0],
        show_default=True,
        callback=remember,
        help="How to print the result.",
    )


def pass_workspace(command: Command) -> Command:
    """The command gets a `Workspace` as its first argument. Under `--stage`, it is the stage's."""

    @wraps(command)
    def opening(*args: Any, **options: Any) -> Any:
        chosen = chosen_stage()
        with _workspace(chosen) as workspace:
            options = chosen.applied_to(workspace, options) if chosen else options
            try:
                return command(workspace, *args, **options)
            except NotFoundError as error:
                name = None if chosen else options.get("name")
                if name and not workspace.store.find(name) and (advice := stage_advice(name)):
                    raise NotFoundError(error.message, advice) from None
                raise

    return opening


def _workspace(chosen: ChosenStage | None) -> Workspace:
    from hotplate.app.workspace import open_workspace

    return open_workspace(chosen and chosen.stage)


def _stack_names(ctx: click.Context, argument: click.Parameter, start: str) -> list[str]:
    try:
        if chosen := chosen_stage(ctx):
            return [key for key in chosen.stage.stacks if key.startswith(start)]
        with _workspace(None) as workspace:
            return [each.name for each in workspace.store.stacks() if each.name.startswith(start)]
    except HotplateError:
        return []


def addresses(ctx: click.Context, argument: click.Parameter, start: str) -> list[str]:
    """Completes an ADDRESS of the command's stack, one level at a time."""
    # After an option that still lacks its value, click leaves the arguments unassigned.
    given = ctx.params.get("name") or ctx.args or [""]
    name = given if isinstance(given, str) else given[0]
    try:
        with _workspace(chosen := chosen_stage(ctx)) as workspace:
            name = chosen.stack_name(workspace, name) if chosen else name
            rows = workspace.store.rows(workspace.stack(name).id)
    except HotplateError:
        return []
    level = (str(row.address) for row in rows if len(row.address) == start.count("/") + 1)
    return [each for each in dict.fromkeys(level) if each.startswith(start)]


def _utf8(ctx: click.Context, argument: click.Parameter, text: str | None) -> str | None:
    return text and text.encode(errors="replace").decode()


def _all_utf8(ctx: click.Context, argument: click.Parameter, texts: Iterable[str]) -> list[str]:
    return [text.encode(errors="replace").decode() for text in texts]


def _codes(ctx: click.Context, option: click.Parameter, given: Iterable[str]) -> list[str]:
    from hotplate.project.settings import hold_to_known_codes

    codes = [code for each in given for code in each.split(",")]
    hold_to_known_codes(codes, "--ignore")
    return codes


ignore_option = click.option(
    "--ignore",
    metavar="CODE",
    multiple=True,
    callback=_codes,
    help="Silence the findings with this code.",
)
format_option = formats("text", "json")
yes_option = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")


def stack_argument(command: Command) -> Command:
    """STACK and `--stage`. The command gets `name: str`, which is the name in the state."""
    argument = click.argument("name", metavar="STACK", shell_complete=_stack_names, callback=_utf8)
    return _decorated(command, argument, stage_option())


def stacks_argument(*, optional: bool = False) -> Decorator:
    """STACK, or `--stage` with any number of them. The command needs `or_for_stage` too."""
    return lambda command: _decorated(
        one_or_keys(command, optional=optional),
        click.argument(
            "name", metavar="[STACK]...", nargs=-1, shell_complete=_stack_names, callback=_all_utf8
        ),
        stage_option("Work on this stage of hotplate.toml: on all its stacks, or on those named."),
    )
