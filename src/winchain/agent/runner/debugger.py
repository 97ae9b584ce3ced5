"""Starts one test under a debugger, with the arguments, the folder and the environment that it has in a run."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from winchain.agent.actions import packages
from winchain.agent.reuse.venvs import Venvs
from winchain.agent.runner import environment, processes, single_tests
from winchain.agent.runner.context import Ending, step_environment
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.single_tests import SingleTest
from winchain.errors import Refusal
from winchain.files import traversal
from winchain.plan import SYMBOLS, VENVS, DebugRequest, Plan, Step
from winchain.plan.actions import InstallPackages

_MOST_NAMES = 20
_WITHOUT_STUDIO = (
    'The toolchain has no Visual Studio to start. Add the above to "configurations" in .vscode/launch.json.'
)


def _is_pytest(step: Step) -> bool:
    return "pytest" in step.argv[:4]


def _step_of(plan: Plan, shell: Shell, wanted: str) -> tuple[Step, str]:
    """Return the step that has the test, and the name by which it knows it. pytest chooses among its tests itself."""
    steps = [step for step in plan.steps if step.runs_tests]
    for step in steps:
        if step.skip or ("wine" in step.requires and "wine" not in shell.places):
            raise Refusal(f"{plan.project}'s tests cannot run here.\n{step.skip or shell.without_wine}")
    known = {name: step for step in steps for name in single_tests.names(step, shell, shell.with_variables(step.env))}
    fitting = [name for name in known if single_tests.is_called(name, wanted) or (not wanted and len(known) == 1)]
    if fitting:
        return known[max(fitting, key=len)], max(fitting, key=len)
    for step in reversed(steps) if wanted else ():
        if _is_pytest(step):
            return replace(step, argv=[*step.argv, "-k", wanted.replace("@{", "@{at}{")]), step.name
    cause = f'{plan.project} has no test "{wanted}".' if wanted else "Which test?"
    more = f", and {len(known) - _MOST_NAMES} more" if len(known) > _MOST_NAMES else ""
    fix = f"Name one of: {', '.join(list(known)[:_MOST_NAMES])}{more}." if known else "It has none at all."
    raise Refusal(f"{cause}\n{fix}")


def _run_quietly(commands: Sequence[SingleTest]) -> None:
    for command in commands:
        command.cwd.mkdir(parents=True, exist_ok=True)
        code, said = processes.output(command.argv, command.env, None, command.cwd)
        if code != 0:
            raise Refusal(f"{command.name}, which the test needs, failed:\n{said}")


def _prepare(plan: Plan, shell: Shell, step: Step) -> None:
    """Carry out a step that prepares the tests, without a log."""
    with step_environment(plan, shell, step) as env:
        whole = single_tests.whole_step(step, shell, env)

        def run(argv: Sequence[str]) -> Ending:
            _run_quietly([replace(whole, argv=argv)])
            return Ending()

        if isinstance(step.action, InstallPackages):
            venvs = Venvs(Path(shell.expand(VENVS)))
            venvs.discard_if_changed()
            packages.provide(step, shell, venvs, run)
        else:
            run(whole.argv)


@contextmanager
def _ready(plan: Plan, shell: Shell, wanted: str) -> Iterator[SingleTest]:
    """Give the test, once the steps and the fixtures that prepare it have run."""
    step, name = _step_of(plan, shell, wanted)
    for earlier in plan.steps:
        if earlier.name == step.name:
            break
        if earlier.phase == "test" and earlier.argv and not earlier.runs_tests:
            _prepare(plan, shell, earlier)
    if _is_pytest(step):  # the last run's results stay, and the test's output is not held back
        step = replace(step, argv=[*(word for word in step.argv if not word.startswith("--junitxml=")), "-s"])
    with step_environment(plan, shell, step) as env:
        test = single_tests.find(step, shell, env, name)
        if not test:
            raise Refusal(f"The program of {name} was not built.\nCheck the project's `targets`.")
        _run_quietly(test.set_up)
        test.cwd.mkdir(parents=True, exist_ok=True)
        yield test
        _run_quietly(test.clean_up)


def _symbol_folders(shell: Shell) -> list[str]:
    """Return the folders with the symbols that were taken out of a wheel."""
    return sorted({str(path.parent) for path in traversal.files(Path(shell.places["out"], SYMBOLS))})


def _put_symbols_beside_binaries(shell: Shell) -> None:
    """Copy GCC's symbol files beside the binaries that a wheel has installed, where debuggers look for them."""
    apart = {path.stem: path for path in traversal.files(Path(shell.places["out"], SYMBOLS), ".debug")}
    for binary in traversal.files(shell.expand(VENVS)) if apart else ():
        if binary.name in apart:
            shutil.copyfile(apart[binary.name], binary.with_name(apart[binary.name].name))


def _for_vs_code(test: SingleTest, shell: Shell) -> str:
    """Return the test as an entry of launch.json. https://code.visualstudio.com/docs/cpp/launch-json-reference"""
    ordinary = Shell({}).env
    entry = {
        "name": test.name,
        "type": "cppvsdbg" if "cl" in shell.found else "cppdbg",
        "request": "launch",
        "program": processes.locate(test.argv[0], test.env),
        "args": test.argv[1:],
        "cwd": str(test.cwd),
        "environment": [
            {"name": name, "value": value} for name, value in test.env.items() if value != ordinary.get(name)
        ],
        "sourceFileMap": {".": shell.places["source"]},
        "symbolSearchPath": ";".join(_symbol_folders(shell)),
    }
    return json.dumps(entry, indent=2)


def _debugger(test: SingleTest, shell: Shell) -> list[str] | None:
    """Return the command that starts the test under this system's debugger. On Windows there may be none."""
    program, *words = test.argv
    if program == shell.places.get("wine"):
        return [program, "winedbg", *words]
    program = processes.locate(program, test.env)
    if environment.is_under_wine():
        return [str(Path(shell.get("SYSTEMROOT"), "System32/winedbg.exe")), program, *words]
    if sys.platform == "win32":
        studio = Path(shell.get("VSINSTALLDIR"), "Common7/IDE/devenv.exe")
        return [str(studio), "/DebugExe", program, *words] if shell.get("VSINSTALLDIR") and studio.is_file() else None
    gdb = shutil.which("gdb")
    if not gdb:
        raise Refusal("There is no gdb on PATH, and winchain pins none.\nInstall it, as with `apt install gdb`.")
    return [gdb, "--quiet", "--directory", shell.places["source"], "--args", program, *words]


def start(plan: Plan, shell: Shell, debugged: DebugRequest) -> int:
    """Run the debugger on this terminal, and return its exit code."""
    passed = environment.passed(plan.environment)
    shell.env |= passed
    with _ready(plan, shell, debugged.test) as test:
        _put_symbols_beside_binaries(shell)
        argv = None if debugged.only_prints else _debugger(test, shell)
        if argv:
            symbols = {"_NT_SYMBOL_PATH": ";".join(_symbol_folders(shell))}
            return subprocess.call(
                argv, env={**environment.matching(os.environ, ["TERM"]), **symbols, **test.env}, cwd=test.cwd
            )
        own = {name: value for name, value in test.env.items() if name not in passed}
        print(
            environment.secrets(plan.environment).mask(_for_vs_code(replace(test, env=own), shell)), file=sys.__stdout__
        )
        if not debugged.only_prints:
            print(_WITHOUT_STUDIO, file=sys.stderr)
        return 0
