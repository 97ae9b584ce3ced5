"""Has a build's programs load the locked Visual C++ runtime, and not the machine's.

Windows looks for a DLL beside the program, then in System32, and only then on PATH. Most machines have some runtime in
System32, and code from a newer toolset crashes with an older one (microsoft/STL#4730). So for the length of a step, the
locked DLLs lie beside the programs in the build folder.
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from winchain.agent.finishing import runtimes
from winchain.agent.runner.context import RunContext
from winchain.files import traversal
from winchain.files.disk import remove
from winchain.plan import Step
from winchain.plan.actions import Compile


def _hidden_by_the_machine(context: RunContext) -> list[Path]:
    """Return the locked DLLs of which System32 has a copy. Visual Studio's installer keeps those up to date itself."""
    setup = context.plan.environment
    if sys.platform != "win32" or setup.msvc or "cl" not in context.shell.found:
        return []
    system = Path(context.shell.get("SYSTEMROOT"), "System32")
    if not any((system / name).exists() for name in ("vcruntime140.dll", "msvcp140.dll", "vcomp140.dll")):
        return []
    offered = runtimes.offered(context.shell, setup.runtimes)
    return [offered[name].path for name in offered if runtimes.is_visual_cxx(name) and (system / name).exists()]


def _program_folders(context: RunContext, step: Step) -> set[Path]:
    """Return the folders that have programs, and those in which the step is going to link one."""
    tops = map(context.path, ("@{build}", *context.plan.folders))
    programs = [path for top in tops for path in traversal.files(top, ".exe")]
    if isinstance(step.action, Compile):
        edges = context.tree_at(context.path(step.action.folder)).edges
        programs += [Path(edge.outputs[0]) for edge in edges if edge.links and edge.outputs[0].endswith(".exe")]
    return {path.parent for path in programs if not (path.parent.parent / "pyvenv.cfg").exists()}


@contextmanager
def hidden(context: RunContext, step: Step) -> Iterator[None]:
    """Put the locked runtime beside the programs while a step compiles or tests.

    Installing must not pick up the copies.
    """
    runs_programs = step.phase == "test" or isinstance(step.action, Compile)
    dlls = _hidden_by_the_machine(context) if runs_programs else []
    folders = _program_folders(context, step) if dlls else ()
    copies = {folder / dll.name: dll for folder in folders for dll in dlls if not (folder / dll.name).exists()}
    try:
        for copy, dll in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(dll, copy)
        yield
    finally:
        for copy in copies:
            with suppress(OSError):
                remove(copy)
