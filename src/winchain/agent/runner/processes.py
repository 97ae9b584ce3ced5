"""Starts a program, streams its output, and ends it with all its descendants."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winchain.errors import Refusal

if sys.platform == "win32":
    from winchain.agent.runner import dialogs, win32
else:
    from winchain.agent.runner import guard

_SECONDS_BETWEEN_LOOKS = 1  # for a dialog


@contextmanager
def unattended() -> Iterator[None]:
    """Have the programs that steps start write UTF-8, and open no dialog for a crash or a missing DLL."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            stack.enter_context(win32.utf8_console())
            stack.enter_context(win32.without_error_dialogs())
        yield


def locate(program: str, env: Mapping[str, str]) -> str:
    """Return a program's path from the step's PATH alone.

    Windows would also search the current folder and the caller's PATH.
    """
    folders = [""] if os.path.dirname(program) else env.get("PATH", "").split(os.pathsep)  # noqa: PTH120
    suffixes = (".exe", ".bat", ".cmd", "") if sys.platform == "win32" else ("",)
    for path in (Path(folder, program + suffix) for folder in folders for suffix in suffixes):
        if path.is_file() and shutil.which(str(path.absolute())):
            return str(path.absolute())
    raise FileNotFoundError(f"{program} is not on the toolchain's PATH.")


class Child:
    """A process that ends if this one is killed. With `own_group`, the terminal's Ctrl-C does not reach it."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, own_group: bool, **how: Any) -> None:
        if sys.platform == "win32":
            # Otherwise all of a user's builds share one mspdbsrv.exe, which ends with the step that started it.
            env = {**env, "_MSPDBSRV_ENDPOINT_": f"winchain-{os.urandom(8).hex()}"}
            how["creationflags"] = win32.SUSPENDED | (subprocess.CREATE_NEW_PROCESS_GROUP if own_group else 0)
        # To the C runtime of Windows the null device is a terminal, so a step gets an empty pipe.
        streams = {
            "stdin": subprocess.PIPE if sys.platform == "win32" else subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
        }
        self.process = subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=own_group, **{**streams, **how})
        if self.process.stdin:
            self.process.stdin.close()
        if sys.platform == "win32":
            self._job = win32.JobObject(self.process.pid)
        else:
            guard.toggle(self.process.pid)

    def release(self) -> None:
        if sys.platform == "win32":
            self._job.close()
        else:
            guard.toggle(self.process.pid)


class ProcessTree(Child):
    """A step's process and everything that it starts."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        program = locate(argv[0], env)
        # cmd.exe reads & and ^ in the path too, unless a space gets it quotes.
        read = [*argv, program if " " not in program else ""]
        if program.lower().endswith((".bat", ".cmd")) and any(set(word) & set('%^&|<>"\n') for word in read):
            raise Refusal(
                f'cmd.exe would interpret the path or an argument of {program}.\nRemove its % ^ & | < > or ".'
            )
        super().__init__([program, *argv[1:]], env, cwd, own_group=True, stderr=subprocess.STDOUT, bufsize=0)

    def end_failed_assertions(self, before: Callable[[int], object]) -> str:
        """End each program that waits at a dialog of Visual C++'s runtime, and return what those said."""
        if sys.platform == "win32":
            return dialogs.end_programs_at_dialogs(self._job, lambda: before(self.process.pid))
        return ""

    def end(self) -> None:
        if sys.platform != "win32":
            leader = self.process.pid
            if self.process.poll() is None:
                guard.end([leader])
            else:
                guard.send([-leader, *guard.family(leader)], signal.SIGKILL)
        self.release()
        self.process.wait()


@dataclass(frozen=True)
class Hooks:
    """The functions to call just before a program is ended. Each gets the ID of the step's first process."""

    at_time_out: Callable[[int], object] = int
    at_dialog: Callable[[int], object] = int


def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: Path,
    write: Callable[[bytes], object],
    timeout: float | None = None,
    cancelled: Callable[[], bool] = bool,
    hooks: Hooks = Hooks(),
) -> int | None:
    """Run a program and stream its output. Return its exit code, or None after the time-out."""
    tree = ProcessTree(argv, env, cwd)
    failures: list[OSError] = []
    finished, writing = threading.Event(), threading.Lock()

    def write_in_turn(block: bytes) -> None:
        with writing:
            write(block)

    def copy() -> None:
        assert tree.process.stdout
        try:
            while block := tree.process.stdout.read(2**16):
                write_in_turn(block)
            tree.process.stdout.close()
            tree.process.wait()
        except OSError as error:
            failures.append(error)
        finished.set()

    reader = threading.Thread(target=copy, daemon=True)
    deadline = time.monotonic() + (timeout or float("inf"))
    next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
    try:
        reader.start()
        # A server that the step leaves behind, such as mspdbsrv, keeps the pipe open.
        while not finished.wait(0.1) and tree.process.poll() is None and time.monotonic() < deadline:
            if cancelled():
                raise KeyboardInterrupt
            if time.monotonic() > next_look:
                next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                said = tree.end_failed_assertions(hooks.at_dialog)
                if said:
                    write_in_turn(said.encode(errors="replace"))
        code = tree.process.poll()
        if code is None and not failures:
            hooks.at_time_out(tree.process.pid)
    finally:
        tree.end()
        reader.join(5)
    if failures:
        raise failures[0]
    return code


def attend(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> int:
    """Run a program on this terminal, and return its exit code.

    Ctrl-C goes to the program, which ends if this process does.
    """
    child = Child(argv, env, cwd, own_group=False, stdin=None, stdout=None)
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return child.process.wait()
    finally:
        child.process.kill()
        child.release()
        signal.signal(signal.SIGINT, before)


def output(
    argv: Sequence[str], env: Mapping[str, str], timeout: float | None = 300, cwd: Path | None = None
) -> tuple[int | None, str]:
    blocks: list[bytes] = []
    code = run(argv, env, cwd or Path(Path.cwd().anchor), blocks.append, timeout)
    return code, b"".join(blocks).decode(errors="replace").strip()
