"""Completes a `winchain` command line for the shell."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from winchain.cli.parser import COMMANDS
from winchain.errors import WinchainError

# Each keeps only the offers that fit what was typed.
SCRIPTS = {
    "bash": """\
_complete_winchain() {
    COMPREPLY=($(compgen -W "$(winchain --complete -- "${COMP_WORDS[@]}")" -- "$2"))
}
complete -F _complete_winchain -o default winchain""",
    "zsh": """\
_complete_winchain() {
    local -a typed
    read -cA typed
    reply=($(winchain --complete -- $typed))
}
compctl -K _complete_winchain + -f winchain""",
    "fish": "complete --command winchain --arguments '(winchain --complete -- (commandline --tokenize))'",
    "powershell": """\
Register-ArgumentCompleter -Native -CommandName winchain -ScriptBlock {
    param($typed, $line)
    $words = @($line.CommandElements | ForEach-Object { $_.Extent.Text })
    winchain --complete '--' @words | Where-Object { $_.StartsWith($typed) }
}""",
}


def _values(task: str, flag: str) -> Iterable[str]:
    from winchain.components import COMPONENTS  # every command loads this module, and few need these
    from winchain.lock.workspace import Workspace

    with suppress(WinchainError):
        workspace = Workspace.open()
        config = workspace.config
        projects = [*config.projects, *workspace.cell_names()]
        offers = {
            "project": config.matrices if task == "matrix" else projects,
            "cell": workspace.cell_names(),
            "toolchain": config.toolchains,
            "name": [*projects, *config.toolchains],
            "on": ["local", "wine", "docker", *config.hosts],
            "bump": [*COMPONENTS, *(name for name, project in config.projects.items() if project.source.git)],
            "component": COMPONENTS,
        }
        return offers.get(flag, ())
    return ()


def offers(words: Sequence[str]) -> list[str]:
    """Return the completions for the words after the program's name.

    The shells do not say whether the last word is finished.
    """
    words = [word for word in words if word]
    if not words or words[0] not in COMMANDS:
        return sorted(COMMANDS)
    command, last = COMMANDS[words[0]], words[-1]
    takes_value = {flag.option_strings[0]: flag.nargs != 0 for flag in command.flags()}
    if takes_value.get(last):
        return list(_values(command.name, last[2:]))
    if last.startswith("-") and last not in takes_value:
        return list(takes_value)
    if len(words) > 1 and takes_value.get(words[-2]):
        values = list(_values(command.name, words[-2][2:]))
        if last not in values:
            return values
    return list(_values(command.name, command.word))
