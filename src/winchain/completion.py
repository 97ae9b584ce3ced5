"""What the shell offers for a `winchain` command line."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from winchain.components import COMPONENTS
from winchain.errors import WinchainError
from winchain.invoking import MODULES, command_of
from winchain.lock.workspace import Workspace

# invoke has the scripts for bash, zsh and fish. All of them keep only the offers that fit what was typed.
POWERSHELL = """\
Register-ArgumentCompleter -Native -CommandName winchain -ScriptBlock {
    param($typed, $line)
    $words = @($line.CommandElements | ForEach-Object { $_.Extent.Text })
    winchain --complete '--' @words | Where-Object { $_.StartsWith($typed) }
}"""


def _values(task: str, flag: str) -> Iterable[str]:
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
            "bump": [*COMPONENTS, *(name for name, it in config.projects.items() if it.source.git)],
            "component": COMPONENTS,
        }
        return offers.get(flag, ())
    return ()


def offers(words: Sequence[str]) -> list[str]:
    """`words` follow the program's name. The shells do not say whether the last one is finished."""
    if not (task := next((word for word in words if word in MODULES), None)):
        return sorted(MODULES)
    command = command_of(task)
    flags = [f"--{name.replace('_', '-')}" for name in command.defaults]
    with_value = command.with_value
    if words[-1] in with_value:
        return list(_values(task, words[-1][2:]))
    if words[-1].startswith("-") and words[-1] not in flags:
        return flags
    if words[-2:-1] and words[-2] in with_value and words[-1] not in (values := list(_values(task, words[-2][2:]))):
        return values
    return [value for flag in command.words for value in _values(task, flag)]
