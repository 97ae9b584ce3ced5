"""The command env, which prints the activated environment for a shell or a CI job."""

import sys
from contextlib import redirect_stdout
from json import dumps

from winchain import activating
from winchain.cli import Outcome
from winchain.cli.console import Verbatim
from winchain.cli.shells import LINES
from winchain.components import toolchain
from winchain.errors import Refused, suggest
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.scaffold import prompt_setup


def env(
    name: str | None = None,
    shell: str | None = None,
    json: bool = False,
    venv: bool = False,
    profile: bool = False,
    *,
    flags: Flags,
) -> Outcome:
    shell = shell or ("powershell" if sys.platform == "win32" else "bash")
    if shell not in (choices := [*LINES, "json"]):
        raise Refused(f'There is no shell "{shell}".', suggest(shell, choices))
    workspace = Workspace.open()
    if not name:
        name, *others = workspace.config.toolchains or [""]
        if others or not name:
            raise Refused(
                "Whose environment should be printed?",
                suggest("", [*workspace.config.toolchains, *workspace.config.projects]),
            )
    with redirect_stdout(sys.stderr):  # standard output is about to be run as code
        active = activating.activated(workspace, name, flags)
        if venv and toolchain.runs_under_wine(workspace.toolchain_pins(name)[0]):
            raise Refused(
                "--venv is not for a toolchain that runs under Wine.", "Leave it out, or use `winchain shell`."
            )
        if venv:
            prompt_setup.add_venv(active)
    if profile:
        return {"profile": prompt_setup.add_to_profile(workspace.root, name, venv)}, 0
    added = activating.additions(active)
    variables = {key: activating.on_top(key, value) for key, value in sorted(added.items())}
    if not json:
        lines = [dumps(variables, indent=1)] if shell == "json" else [LINES[shell](*item) for item in variables.items()]
        lines = ["@chcp 65001 >nul", *lines] if shell == "cmd" and not "".join(lines).isascii() else lines
        end = "\r\n" if shell == "cmd" else "\n"
        sys.stdout.buffer.write("".join(line + end for line in lines if line).encode(errors="surrogateescape"))
    return Verbatim(variables), 0
