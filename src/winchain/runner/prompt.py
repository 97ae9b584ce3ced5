"""A build's environment for a person: a prompt, or one command."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from . import Refusal, environment, logs, processes, wine
from .execute import Folders, open_shell
from .plan import Plan, Result, StepResult

_NOT_FOUND = 127  # as in a shell


@contextmanager
def _prepared(plan: Plan, folders: Folders) -> Iterator[tuple[list[str], dict[str, str]]]:
    """The command and its environment. What the project built is found by its name, after the toolchain's programs."""
    shell = open_shell(plan, folders)
    env = shell.env | environment.matching(os.environ, ["TERM", *environment.NETWORK, *plan.environment.pass_env])
    env["WINCHAIN_BUILD"] = shell.places["build"]
    if not plan.command:
        yield (
            [shell.get("COMSPEC"), "/d"] if sys.platform == "win32" else [processes.locate("bash", env), "--norc"],
            env,
        )
        return
    built = [folders.out / "install/bin", folders.work / "build", folders.work / "build/bin"]
    env["PATH"] = os.pathsep.join([env["PATH"], *map(str, built)])
    program, *words = map(shell.expand, plan.command)
    program = processes.locate(str(folders.source / program) if Path(program).name != program else program, env)
    if not (emulated := sys.platform != "win32" and program.lower().endswith(".exe")) or "wine" in shell.places:
        with wine.running(shell, env) if emulated else nullcontext(env) as env:
            yield [*([shell.places["wine"]] if emulated else []), program, *words], env
    else:
        raise Refusal(f'{program} is a Windows program.\nAdd wine = "10.*" to the toolchain, or run it with --on HOST.')


def _as_a_shell_says(code: int) -> int:
    return 128 - code if code < 0 else code


def interact(plan: Plan, folders: Folders) -> int:
    """In the source, with this terminal."""
    before = signal.getsignal(signal.SIGINT)
    try:
        with _prepared(plan, folders) as (argv, env):
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the program
            return _as_a_shell_says(subprocess.call(argv, env=env, cwd=folders.source))
    except FileNotFoundError as error:
        print(f"error: {error}", file=sys.stderr)
        return _NOT_FOUND
    finally:
        signal.signal(signal.SIGINT, before)


def unattended(plan: Plan, folders: Folders, write: Callable[[bytes], object], cancelled: Callable[[], bool]) -> Result:
    """The plan's command, in a container or on a host."""
    masked = logs.Masked(
        logs.secrets_in(environment.matching(os.environ, [*environment.NETWORK, *plan.environment.pass_env])), write
    )
    try:
        with _prepared(plan, folders) as (argv, env):
            code = _as_a_shell_says(processes.run(argv, env, folders.source, masked.write, cancelled=cancelled) or 0)
    except FileNotFoundError as error:
        masked.write(f"error: {error}\n".encode(errors="replace"))
        code = _NOT_FOUND
    except Refusal as refusal:
        return Result("refused", str(refusal))
    except KeyboardInterrupt:
        return Result("cancelled", "The run was cancelled.")
    finally:
        masked.close()
    return Result(steps=[StepResult("run", "build", "failed" if code else "passed", exit_code=code)])
