"""The small programs that take stacks. The toolchain's own compiler builds one when a test first needs it."""

from __future__ import annotations

import os
import shlex
import signal
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from winchain.agent.crashes import traces
from winchain.agent.runner import own_programs, processes
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.single_tests import SingleTest
from winchain.agent.services import wine
from winchain.files import traversal
from winchain.files.disk import remove, update
from winchain.plan import SYMBOLS, VENVS, Step

_SECONDS_FOR_A_THREAD = 0.1


class Tracer:
    can_attach = False  # it can take the stacks of programs that it has not started
    source = ""
    suffix = ""

    def __init__(self, context: RunContext) -> None:
        self.context, self.shell = context, context.shell
        self.folder = context.path("@{files}/crashes")
        self.stacks = self.folder / "stacks.txt"
        self.own_folders = [*sorted(context.tree_folders()), context.path(VENVS), context.out]
        program = self.folder / f"tracer{self.suffix}"
        self.program = own_programs.build(context, f"crashes/{self.source}", program, self.compile_command)
        remove(self.stacks)

    def compile_command(self, output: str) -> list[str]:
        raise NotImplementedError

    def watching(self, test: SingleTest) -> SingleTest:
        """Return the test's command, changed so that a crash leaves a stack."""
        raise NotImplementedError

    def look(self, leader: int, env: Mapping[str, str]) -> None:
        """Take the stacks of the project's programs that are running. `leader` is the process that started them."""
        raise NotImplementedError

    def file_of(self, module: str) -> Path:
        """Return the path by which the runner reaches a module that a stack names."""
        return Path(module)

    def take(self) -> list[traces.ProgramStacks]:
        """Return the stacks that were written since the last call."""
        found = traces.read(self.stacks)
        remove(self.stacks)
        return found


class OnWindows(Tracer):
    can_attach, source, suffix = True, "windows.c", ".exe"

    def compile_command(self, output: str) -> list[str]:
        if "cl" in self.shell.found:
            return ["cl", "/nologo", "/MT", self.source, f"/Fe{output}", "dbghelp.lib", "psapi.lib"]
        return [self.shell.get("CC") or "gcc", self.source, "-o", output, "-ldbghelp", "-lpsapi"]

    def _spelt(self, paths: Iterable[Path]) -> str:
        return ";".join(map(str, paths))

    def _variables(self) -> dict[str, str]:
        tops = [*self.context.tree_folders(), self.context.out / SYMBOLS]
        with_symbols = sorted({pdb.parent for top in tops for pdb in traversal.files(top, ".pdb")})
        return {
            "WINCHAIN_STACKS": self._spelt([self.stacks]),
            "WINCHAIN_SOURCE": self._spelt([self.context.inputs.folders.source]),
            "WINCHAIN_FOLDERS": self._spelt(self.own_folders),
            "WINCHAIN_SYMBOLS": self._spelt(with_symbols or [self.folder]),
        }

    def watching(self, test: SingleTest) -> SingleTest:
        program = processes.locate(test.argv[0], test.env)
        return replace(test, argv=[str(self.program), program, *test.argv[1:]], env={**test.env, **self._variables()})

    def look(self, leader: int, env: Mapping[str, str]) -> None:
        processes.output([str(self.program)], {**env, **self._variables()})


class ThroughWine(OnWindows):
    """Traces the tests of a cross build.

    A test may be a script, so the tracer is inserted wherever that starts Wine.
    """

    def _spelt(self, paths: Iterable[Path]) -> str:
        return ";".join(map(wine.on_drive, paths))

    def watching(self, test: SingleTest) -> SingleTest:
        real, stand_in = self.shell.places["wine"], self.folder / "bin/wine"
        update(stand_in, f'#!/bin/sh\nexec {shlex.join([real, str(self.program)])} "$@"\n')
        stand_in.chmod(0o755)
        env = {name: value.replace(real, str(stand_in)) for name, value in test.env.items()} | self._variables()
        env["PATH"] = os.pathsep.join([str(stand_in.parent), test.env["PATH"]])
        return replace(test, argv=[word.replace(real, str(stand_in)) for word in test.argv], env=env)

    def look(self, leader: int, env: Mapping[str, str]) -> None:
        processes.output([self.shell.places["wine"], str(self.program)], {**env, **self._variables()})

    def file_of(self, module: str) -> Path:
        return Path(module.removeprefix("Z:").replace("\\", "/"))


class OnLinux(Tracer):
    source, suffix = "linux.c", ".so"

    def compile_command(self, output: str) -> list[str]:
        return [self.shell.get("CC") or "gcc", "-std=gnu99", "-shared", "-fPIC", self.source, "-o", output, "-ldl"]

    def watching(self, test: SingleTest) -> SingleTest:
        """Return the test with the tracer preloaded.

        A space would split LD_PRELOAD, so the library's folder goes into the search path.
        """
        env = {**test.env, "WINCHAIN_STACKS": str(self.stacks)}
        for name, last in (("LD_PRELOAD", self.program.name), ("LD_LIBRARY_PATH", str(self.folder))):
            env[name] = os.pathsep.join(filter(None, (env.get(name), last)))
        return replace(test, env=env)

    def look(self, leader: int, env: Mapping[str, str]) -> None:
        if sys.platform == "linux":
            from winchain.agent.runner import guard

            for thread in (path for pid in guard.family(leader) for path in Path(f"/proc/{pid}/task").glob("*")):
                with suppress(OSError):
                    if any(os.fsencode(folder) in (thread / "maps").read_bytes() for folder in self.own_folders):
                        os.kill(int(thread.name), signal.SIGRTMAX)  # Linux prefers the thread that has this number
                        time.sleep(_SECONDS_FOR_A_THREAD)


def kind_for(step: Step) -> type[Tracer]:
    if sys.platform == "win32":
        return OnWindows
    return ThroughWine if "wine" in step.requires else OnLinux
