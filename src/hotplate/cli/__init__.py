"""The command line. A command's module is imported only when that command runs."""

from __future__ import annotations

import atexit
import gc
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from hotplate.cli.boundary import error_boundary
from hotplate.cli.terminal import prepare_streams

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# An output is evaluated through every nested stack at once, each as deep as the limits allow.
_RECURSION_LIMIT = 20_000
_LONG_LIVED = frozenset({"serve", "worker", "ui", "lsp"})

# By heading of --help: each command's name, its `module:attribute` in this package, its summary.
SECTIONS: dict[str, dict[str, tuple[str, str]]] = {
    "Templates": {
        "check": ("check:check", "Find mistakes in templates, with no cloud."),
        "explain": ("check:explain", "Explain a code that check reports."),
        "render": ("render:render", "Print the expanded tree of resources, as JSON."),
        "types": ("types:types", "List resource types, or describe one."),
    },
    "Changing a stack": {
        "plan": ("deploy:plan", "Show what `up` would change."),
        "up": ("deploy:up", "Create a stack, or update it."),
        "show-plan": ("saved_plans:show_plan", "Show a plan that `plan --out` has saved."),
        "down": ("deploy:down", "Delete a stack and its resources."),
        "rollback": ("deploy:rollback", "Return a stack to an earlier revision."),
        "cancel": ("deploy:cancel", "Stop the operation that is under way."),
        "signal": ("signal:signal", "Release a wait, or trigger a scaling policy."),
        "scale": ("scale:scale", "Resize a group, and run a playbook on the change."),
    },
    "Looking after a stack": {
        "protect": ("lifecycle:protect", "Keep resources from being deleted or overwritten."),
        "unprotect": ("lifecycle:unprotect", "Lift that protection."),
        "drift": ("drift:drift", "Show what was changed behind a stack's back."),
        "health": ("lifecycle:health", "Check each resource in the cloud, and record how it is."),
        "mark-unhealthy": ("lifecycle:mark_unhealthy", "Have the next update replace a resource."),
        "move": ("lifecycle:move", "Rename or re-nest a resource, with no change in the cloud."),
        "suspend": ("lifecycle:suspend", "Suspend a stack's servers."),
        "resume": ("lifecycle:resume", "Resume a suspended stack."),
        "clear-hook": ("lifecycle:clear_hook", "Let a resource that waits at a hook go on."),
        "snapshot": ("snapshots:snapshot", "Save and restore a stack's servers and volumes."),
        "import": ("takeover:import_stack", "Take a running stack over from Heat."),
        "adopt": ("deploy:adopt", "Take an existing cloud object into a stack."),
        "generate": ("generate:generate", "Write a template of cloud objects that exist."),
    },
    "Looking at stacks": {
        "list": ("stacks:list_stacks", "List stacks."),
        "show": ("stacks:show", "Show a stack's status and outputs."),
        "resources": ("resources:resources", "List a stack's resources, at every depth."),
        "events": ("stacks:events", "List what has happened to a stack."),
        "outputs": ("stacks:outputs", "Print a stack's outputs."),
        "history": ("stacks:history", "List a stack's operations and revisions."),
        "export": ("export:export", "Write the files that a stack was deployed from."),
        "graph": ("graph:graph", "Draw a stack or a template, as Mermaid, DOT or HTML."),
        "ui": ("ui:ui", "Watch the stacks in a browser."),
        "inventory": ("inventory:inventory", "Print a stack's servers for Ansible."),
    },
    "Services and tools": {
        "serve": ("serve:serve", "Serve Heat's API."),
        "worker": ("serve:worker", "Work the jobs of `serve`."),
        "purge": ("upkeep:purge", "Erase the history of deleted stacks."),
        "rotate-key": ("upkeep:rotate_key", "Change the encryption key."),
        "copy-state": ("upkeep:copy_state", "Copy the state to SQLite, PostgreSQL or a bucket."),
        "lsp": ("lsp:lsp", "Run the language server, for an editor."),
        "sandbox": ("sandbox:sandbox", "Look into the built-in simulated cloud."),
        "check-store": ("lifecycle:check_store", "Check that the stored state is consistent."),
        "completion": ("completion:completion", "Print the script for a shell's completion."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, attribute = COMMANDS[cmd_name][0].partition(":")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from hotplate.language.spelling import nearest

            near = nearest(args[0], COMMANDS)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {near!r}?" if near else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, section in SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), e[1]) for name, e in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        commands = [
            CompletionItem(name, help=summary)
            for name, (_, summary) in COMMANDS.items()
            if name.startswith(incomplete)
        ]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        with error_boundary(ctx):
            return super().invoke(ctx)


@click.group(
    "hotplate",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 for success, 1 for a finding or a failed operation, 2 for a wrong call.",
)
@click.version_option(package_name="hotplate", message="hotplate %(version)s")
def hotplate() -> None:
    """Check, plan and deploy OpenStack Heat templates.

    \b
      hotplate check main.yaml
      hotplate up web -t main.yaml --sandbox         rehearse on a simulated cloud
      hotplate up shop -t main.yaml --os-cloud NAME  deploy to a real one
    """


def main() -> None:
    prepare_streams()
    sys.setrecursionlimit(_RECURSION_LIMIT)
    if _LONG_LIVED.isdisjoint(sys.argv[1:2]):
        # What it loads lives to the end, so looking there for garbage, also at exit, is waste.
        gc.set_threshold(2_000_000)
        atexit.register(gc.freeze)
    hotplate(prog_name="hotplate")
