"""Keeps Wine's server, its services and its desktop up during a run, and for a short while after it.

Otherwise a step would start them, they would hold its output open, and its reader would wait for them. An idle prompt
keeps them up. It reads a pipe, so it ends with the pipe's last writer, however that one ends. The writer is the run
itself, and afterwards a timer, from which the next run takes the pipe over.
"""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from winchain.agent.runner import processes
from winchain.errors import Refusal
from winchain.files.locks import exclusive, shared

WITHOUT_NAME_SERVER = {"RES_OPTIONS": "attempts:0"}  # Wine looks up the machine's own name as it starts
_TIMER = ["sleep", "120"]
_START_DESKTOP = "start /wait rundll32 & echo up"
_SECONDS_TO_STOP = 10


@contextmanager
def services(program: Path, env: Mapping[str, str]) -> Iterator[Callable[[], None]]:
    """Have the services up for the block. They stay for the next run if the block calls the function that it gets."""
    prefix = env["WINEPREFIX"]
    in_use = Path(prefix, "in-use.lock")
    try:
        with shared(in_use), ExitStack() as stack:
            pipe = _take_over(prefix) or _start_prompt(program, env)
            stack.callback(os.close, pipe)
            yield lambda: _start_detached(_TIMER, {"PATH": os.defpath, "WINEPREFIX": prefix}, pipe)
    finally:
        with suppress(Refusal, FileNotFoundError), exclusive(in_use, "Another run is using them."):
            if not any(argv == _TIMER or _is_started_by_hand(argv) for argv in _users(prefix).values()):
                processes.output([str(program.with_name("wineserver")), "--kill"], env)


def stop_waiting(prefix: Path) -> None:
    """End the services that only wait for the next run. The server writes into the prefix as it leaves."""
    if _end_timers(str(prefix)):
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while _users(str(prefix)) and time.monotonic() < deadline:
            time.sleep(0.05)


def _users(prefix: str) -> dict[int, list[str]]:
    """Return the command line of each process that has this prefix."""
    found, wanted = {}, os.fsencode(f"WINEPREFIX={prefix}")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if wanted in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = os.fsdecode((process / "cmdline").read_bytes()).rstrip("\0").split("\0")
    return found


def _is_started_by_hand(argv: list[str]) -> bool:
    """Return whether a person started this with the variables of `winchain env`. Wine's own are in its Windows folder."""
    program = argv[0].lower()
    if program.endswith("\\cmd.exe"):
        return _START_DESKTOP not in argv
    return program.endswith(".exe") and not program.startswith("c:\\windows\\system32\\")


def _timers(prefix: str) -> list[int]:
    return [pid for pid, argv in _users(prefix).items() if argv == _TIMER]


def _end_timers(prefix: str) -> bool:
    timers = _timers(prefix)
    for pid in timers:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    return bool(timers)


def _take_over(prefix: str) -> int | None:
    """Return the pipe of a prompt that an earlier run left. Its timer ends, so that a kill of this run leaves nothing."""
    pipe = next(filter(None, map(_pipe_of, _timers(prefix))), None)
    _end_timers(prefix)
    return pipe


def _pipe_of(timer: int) -> int | None:
    """Open the pipe that a timer holds, unless its prompt has ended."""
    if sys.platform == "linux":
        with suppress(OSError):
            pipe = os.open(f"/proc/{timer}/fd/1", os.O_WRONLY | os.O_NONBLOCK)
            errors = select.poll()
            errors.register(pipe, select.POLLERR)  # which says that nobody reads it
            if not errors.poll(0):
                return pipe
            os.close(pipe)
    return None


def _start_prompt(program: Path, env: Mapping[str, str]) -> int:
    """Return the pipe of a new prompt, once the services are up."""
    (prompts_input, pipe), (answers, prompts_output) = os.pipe(), os.pipe()
    with os.fdopen(answers, "rb") as said:
        try:
            argv = [str(program), "C:\\windows\\system32\\cmd.exe", "/d", "/k", _START_DESKTOP]
            _start_detached(argv, {**env, **WITHOUT_NAME_SERVER}, prompts_output, prompts_input)
        finally:
            os.close(prompts_input)
            os.close(prompts_output)
        said.readline()
    return pipe


def _start_detached(argv: list[str], env: Mapping[str, str], stdout: int, stdin: int = subprocess.DEVNULL) -> None:
    process = subprocess.Popen(
        argv, env=env, cwd="/", stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL, start_new_session=True
    )
    process.returncode = 0  # it outlives this call by design, so Python need not warn of that
