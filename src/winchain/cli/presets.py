"""The command presets, which gives Visual Studio and VS Code the same toolchain and options."""

from winchain import terminal
from winchain.agent.runner import machine
from winchain.cli import Outcome
from winchain.components import toolchain
from winchain.errors import Refused
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.scaffold.presets import PREFIX, uses_cmake, write


def presets(project: str | None = None, *, flags: Flags) -> Outcome:
    workspace, platform = Workspace.open(), machine.platform()
    config = workspace.config
    here = (  # without a name: each project whose source is a folder, and whose toolchain runs here
        name
        for name, project in config.projects.items()
        if project.source.path and platform in toolchain.platforms(config.toolchains[project.toolchain])
    )
    names = [name for name in ([project] if project else here) if uses_cmake(workspace, name)]
    if not names:
        raise Refused("There is no CMake project to write presets for.", "Name one: `winchain presets PROJECT`.")
    written = dict.fromkeys(str(path) for name in names for path in write(Workspace.open(), name, flags))
    terminal.say("\n".join(f"Wrote {path}" for path in written))
    return {"written": list(written), "presets": [PREFIX + name for name in names]}, 0
