"""Ends the programs that a run started, if the run itself is killed. On Windows a job object does that.

The guard is a process that reads a pipe from the run. The pipe closes however the run ends.
"""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

assert sys.platform != "win32"

_GRACE_SECONDS = 2
_GUARD = """
import sys
leaders = set()
for line in sys.stdin:
    leaders ^= {int(line)}
if leaders:
    sys.path.append(sys.argv[1])
    from winchain.agent.runner.guard import end
    end(leaders)
"""


@cache
def _pipe() -> IO[bytes]:
    home = str(Path(__file__).parents[3])  # it may be a zip file
    guard = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GUARD, home],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        bufsize=0,
        start_new_session=True,
    )
    guard.returncode = 0  # it outlives this process by design, so Python need not warn of that
    assert guard.stdin
    return guard.stdin


def toggle(pid: int) -> None:
    """Tell the guard to watch a process, or to stop if it does already."""
    with suppress(BrokenPipeError):
        _pipe().write(b"%d\n" % pid)


def end(leaders: Iterable[int]) -> None:
    """End these processes with their descendants.

    They get SIGTERM first, so that Ninja deletes its half-written outputs.
    """
    leaders = list(leaders)
    members = [pid for leader in leaders for pid in family(leader)]
    send([*leaders, *(-leader for leader in leaders)], signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while time.monotonic() < deadline and any(map(_group_lives, leaders)):
        time.sleep(0.01)
    send([*members, *(pid for leader in leaders for pid in (-leader, *family(leader)))], signal.SIGKILL)


def send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _processes() -> Iterable[tuple[int, int, int, int]]:
    """Yield the number, parent, group and session of each live process."""
    # This runs after every step, so it avoids pathlib, which is slow.
    for entry in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        with suppress(OSError, ValueError), open(f"/proc/{entry}/stat", "rb", buffering=0) as stat:  # noqa: PTH123
            state, parent, group, session = stat.read().rpartition(b")")[2].split()[:4]
            if state != b"Z":
                yield int(entry), int(parent), int(group), int(session)


def _group_lives(leader: int) -> bool:
    return any(leader in (pid, group) for pid, _, group, _ in _processes())


def family(leader: int) -> list[int]:
    """Return the processes in the leader's session, and descendants that left it.

    Ninja gives each compiler a group of its own.
    """
    children: dict[int, list[int]] = {}
    found = []
    for pid, parent, _, session in _processes():
        if session == leader:
            found.append(pid)
        else:
            children.setdefault(parent, []).append(pid)
    for pid in found:
        found += children.pop(pid, [])
    return found
