"""Writes the settings that give Visual Studio and VS Code the same toolchain and options as a run."""

import os
from pathlib import Path

from winchain import activating, preparing
from winchain.agent.runner import machine
from winchain.agent.runner.environment import Shell
from winchain.cleaning import IDE_BUILD
from winchain.components import toolchain
from winchain.components.cmake import PROGRAM
from winchain.errors import Refused
from winchain.files import traversal
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import cmake, planning, reproducible
from winchain.recipes.recipe import Work
from winchain.reports import compile_commands
from winchain.sources import holding
from winchain.store import entries, places

PREFIX = "winchain-"
_DEBUG = ".debug"  # as in the name of that variant. No project has a dot in its name
Lists = dict[str, list[entries.Entry]]


def write(workspace: Workspace, project: str, flags: Flags) -> list[Path]:
    wanted = workspace.select(project).toolchain
    if toolchain.runs_under_wine(wanted):
        database = places.results(workspace.root, project) / compile_commands.NAME
        raise Refused(
            f"{project} builds under Wine, where an editor on Linux cannot run CMake.",
            f"Build it, and give the editor {database}.",
        )
    planned = activating.plan_here(workspace, workspace.select(project), flags)
    shell, selection, work = activating.of_project(planned, workspace.root, flags), planned.selection, planned.work
    with (
        places.using_work(workspace.root),
        holding.held(selection, workspace.root, flags, holding.SourceUse("anything")) as source,
    ):
        assert source.folder
        files = _files(selection, work, shell, places.work(workspace.root, project))
        merges = [
            entries.merged(source.folder / work.subdir / name, version, project, lists)
            for name, (version, lists) in files.items()
        ]
        for merge in filter(None, merges):
            merge.write()
    return [merge.path for merge in merges if merge]


def _files(selection: Selection, work: Work, shell: Shell, scratch: Path) -> dict[str, tuple[int | str, Lists]]:
    """Return each file's version, and winchain's entries in it."""
    assert work.cmake is not None
    project = selection.name
    name, build = PREFIX + project, (scratch / IDE_BUILD).as_posix()

    def literal(text: str) -> str:
        return text.replace("$", "${dollar}")

    env = {key: literal(value) for key, value in activating.additions(shell).items()}
    env["PATH"] = f"{env.get('PATH', '')}{os.pathsep}$penv{{PATH}}"
    env.pop("_LINK_", None)  # it turns incremental linking off
    env = {key: value for key, value in env.items() if not key.endswith("_COMPILER_LAUNCHER")}  # its server is a run's
    variables = {key: literal(shell.expand(value)) for key, value in work.cmake.items() if shell.applies(value)}
    if variables.get("CMAKE_PROJECT_INCLUDE", "").endswith(reproducible.FILE):  # a debugger needs the real paths
        del variables["CMAKE_PROJECT_INCLUDE"]
    variables["CMAKE_INSTALL_PREFIX"] = literal(f"{build}/install")
    configure = {
        "name": name,
        "displayName": f"{project} (winchain)",
        "generator": "Ninja",
        "binaryDir": literal(build),
        "architecture": {"value": selection.toolchain.arch, "strategy": "external"},
        "cacheVariables": cmake.untyped(variables),
        "environment": env,
    }
    if work.preset:
        configure["inherits"] = work.preset
    if "cmake" in shell.places:
        configure["cmakeExecutable"] = shell.expand(PROGRAM)
    debug = {
        "name": name + _DEBUG,
        "displayName": f"{project} (winchain, Debug)",
        "inherits": name,
        "binaryDir": literal(f"{build}/debug"),
        "cacheVariables": {"CMAKE_BUILD_TYPE": "Debug", "CMAKE_INSTALL_PREFIX": literal(f"{build}/debug/install")},
    }
    users: list[entries.Entry] = [{"name": each, "configurePreset": each} for each in (name, name + _DEBUG)]
    lists: Lists = {
        "configurePresets": [configure, debug],
        "buildPresets": users,
        "testPresets": [user | {"output": {"outputOnFailure": True}} for user in users],
    }
    path = activating.additions(shell).get("PATH", "") + os.pathsep
    compiler = selection.provided(machine.platform()).cxx
    code = {
        "name": name,
        "type": "cppvsdbg" if compiler and compiler.family == "msvc" else "cppdbg",
        "request": "launch",
        "program": "${command:cmake.launchTargetPath}",
        "cwd": build,
        "environment": [{"name": "PATH", "value": path + "${env:PATH}"}],
    }
    built = sorted({file.name for file in traversal.files(scratch / "build", ".exe") if file.parent.name == "bin"})[:20]
    studio = [
        {"name": f"{name} {program}", "type": "default", "project": "CMakeLists.txt", "projectTarget": program}
        | {"env": {"PATH": path + "${env.PATH}"}}
        for program in work.programs or built
    ]
    return {
        "CMakeUserPresets.json": (3, lists),
        ".vscode/launch.json": ("0.2.0", {"configurations": [code]}),
        ".vs/launch.vs.json": ("0.2.1", {"configurations": studio}),
    }


def uses_cmake(workspace: Workspace, name: str) -> bool:
    selection = workspace.select(name)
    platform = preparing.likely_platform(selection.toolchain, selection.pins, "local")
    return planning.plan(selection, platform, "configure")[1].cmake is not None
