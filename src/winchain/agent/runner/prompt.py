"""Opens a prompt, or runs one command, in a build's environment."""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from winchain.agent.reuse import by_hand
from winchain.agent.runner import debugger, environment, processes
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.execute import open_shell
from winchain.agent.runner.masking import Masked, Secrets
from winchain.agent.services import wine
from winchain.errors import Refusal
from winchain.plan import Folders, Plan, Result, StepResult

_NOT_FOUND = 127  # as in a shell


def _prompt(shell: Shell, env: dict[str, str], work: Path) -> list[str]:
    """Return the command that opens a prompt.

    A piped script is saved first, because Wine's cmd.exe would run only its first line, and on Windows a program may
    swallow the rest.
    """
    if sys.platform != "win32":
        return [processes.locate("bash", env), "--norc"]
    if sys.stdin.isatty():
        return [shell.get("COMSPEC"), "/d"]
    script = work / "files" / f"piped-{os.getpid()}.bat"
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_bytes(b"".join(line + b"\r\n" for line in sys.stdin.buffer.read().splitlines()))
    atexit.register(script.unlink, missing_ok=True)
    return [shell.get("COMSPEC"), "/d", "/c", "call", str(script)]


@contextmanager
def _prepared(plan: Plan, folders: Folders) -> Iterator[tuple[list[str], dict[str, str], Path]]:
    """Give the command, its environment and its folder. What the project built is found by its name, after the toolchain's programs."""
    shell = open_shell(plan, folders)
    env = shell.env | environment.matching(os.environ, ["TERM", *environment.NETWORK, *plan.environment.from_caller])
    env["WINCHAIN_BUILD"] = shell.places["build"]
    cwd = Path(shell.expand(plan.command_folder))
    if not cwd.is_dir():
        raise Refusal(f"There is no build folder {cwd} yet.\nBuild the project first.")
    if not plan.command:
        yield _prompt(shell, env, folders.work), env, cwd
        return
    built = [folders.out / "install/bin", folders.work / "build", folders.work / "build/bin"]
    env["PATH"] = os.pathsep.join([env["PATH"], *map(str, built)])
    program, *words = map(shell.expand, plan.command)
    program = processes.locate(str(cwd / program) if Path(program).name != program else program, env)
    if plan.environment.run_paths and Path(program).is_relative_to(folders.out):  # for libraries that are not bundled
        env["LD_LIBRARY_PATH"] = os.pathsep.join(map(shell.expand, plan.environment.run_paths))
    emulated = sys.platform != "win32" and program.lower().endswith(".exe")
    if not emulated or "wine" in shell.places:
        with wine.running(shell, env) if emulated else nullcontext(env) as env:
            yield [*([shell.places["wine"]] if emulated else []), program, *words], env, cwd
    else:
        raise Refusal(f'{program} is a Windows program.\nAdd wine = "10.*" to the toolchain, or run it with --on HOST.')


def _as_a_shell_says(code: int) -> int:
    return 128 - code if code < 0 else code


def _copy_masked(pipe: Any, descriptor: int, secrets: Secrets) -> None:
    with pipe, suppress(BrokenPipeError), open(descriptor, "wb", closefd=False) as stream:
        masked = Masked(secrets, stream.write, lambda _: stream.flush())
        while block := pipe.read(2**16):
            masked.write(block)
        masked.close()


def _call_masked(argv: list[str], env: dict[str, str], cwd: Path, secrets: Secrets) -> int:
    process = subprocess.Popen(argv, env=env, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
    streams = ((process.stdout, 1), (process.stderr, 2))
    readers = [threading.Thread(target=_copy_masked, args=(*pair, secrets), daemon=True) for pair in streams]
    for reader in readers:
        reader.start()
    code = process.wait()
    for reader in readers:
        reader.join(5)  # a server that the program leaves behind keeps the pipe open
    return code


def interact(plan: Plan, folders: Folders) -> int:
    """Run the command or a prompt on this terminal, and return its exit code."""
    before = signal.getsignal(signal.SIGINT)
    try:
        if plan.debugged:
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the debugger
            return _as_a_shell_says(debugger.start(plan, open_shell(plan, folders), plan.debugged))
        with _prepared(plan, folders) as (argv, env, cwd), by_hand.noted(plan, folders.work):
            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the program
            secrets = environment.secrets(plan.environment)
            if secrets and (plan.command or not sys.stdout.isatty()):
                return _as_a_shell_says(_call_masked(argv, env, cwd, secrets))
            return _as_a_shell_says(subprocess.call(argv, env=env, cwd=cwd))
    except FileNotFoundError as error:
        print(f"error: {error}", file=sys.stderr)
        return _NOT_FOUND
    finally:
        signal.signal(signal.SIGINT, before)


def unattended(plan: Plan, folders: Folders, write: Callable[[bytes], object], cancelled: Callable[[], bool]) -> Result:
    """Run the plan's command without a terminal, as in a container or on a host."""
    masked = Masked(environment.secrets(plan.environment), write)
    try:
        with _prepared(plan, folders) as (argv, env, cwd), by_hand.noted(plan, folders.work), processes.unattended():
            code = _as_a_shell_says(processes.run(argv, env, cwd, masked.write, cancelled=cancelled) or 0)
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
