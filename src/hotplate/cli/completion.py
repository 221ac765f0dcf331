"""Shell completion."""

from __future__ import annotations

import click
from click.shell_completion import get_completion_class

from hotplate.cli.terminal import say

# Bash ends a word at a colon, so it must be handed the whole of `OS::Nova::Se`, and be given back
# only what follows the last colon.
_BASH = r"""_hotplate() {
    local line=${COMP_LINE:0:COMP_POINT} words kind value
    read -ra words <<< "$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    local word=${words[${#words[@]} - 1]}
    local typed=${word%"${word##*[:=]}"}
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            plain) COMPREPLY+=("${value#"$typed"}") ;;
            *) compopt -o default ;;
        esac
    done < <(COMP_WORDS="${words[*]}" COMP_CWORD=$((${#words[@]} - 1)) \
        _HOTPLATE_COMPLETE=bash_complete "$1")
}
complete -F _hotplate hotplate"""


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, stacks, addresses and types.

    \b
      eval "$(hotplate completion bash)"     in ~/.bashrc
      eval "$(hotplate completion zsh)"      in ~/.zshrc
      hotplate completion fish | source      in config.fish
    """
    if shell == "bash":
        say(_BASH)
    elif completer := get_completion_class(shell):
        say(completer(ctx.find_root().command, {}, "hotplate", "_HOTPLATE_COMPLETE").source())
