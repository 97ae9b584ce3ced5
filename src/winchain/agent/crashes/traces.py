"""Reads the stacks that windows.c and linux.c write. Tabs part the words of a line:

fault CODE                                a program crashed. CODE is in hexadecimal, and negative for a signal
running PROCESS PARENT                    a program was looked at while it ran
thread                                    one of that program's threads
frame MODULE OFFSET FUNCTION FILE LINE    one of that thread's frames, the innermost first
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from winchain.plan import Frame


@dataclass
class ProgramStacks:
    """The stacks of one program. Each frame's module is a whole path."""

    code: int | None = None  # of its fault
    process: str = ""
    parent: str = ""
    threads: list[list[Frame]] = field(default_factory=list)


def read(file: Path) -> list[ProgramStacks]:
    """Return what the file holds. A line that a kill has cut short is left out."""
    traces: list[ProgramStacks] = []
    for line in file.read_text("utf-8", "replace").split("\n")[:-1] if file.is_file() else ():
        match line.split("\t"):
            case ["fault", code]:
                traces.append(ProgramStacks(int(code, 16)))
            case ["running", process, parent]:
                traces.append(ProgramStacks(None, process, parent))
            case ["thread"] if traces:
                traces[-1].threads.append([])
            case ["frame", module, offset, function, source, number] if traces and traces[-1].threads:
                traces[-1].threads[-1].append(Frame(module, int(offset, 16), function, source, int(number)))
    return traces


def running_threads(traces: list[ProgramStacks]) -> list[list[Frame]]:
    """Return the threads of the programs that were running, apart from those programs that only wait for a child."""
    running = [trace for trace in traces if trace.code is None]
    parents = {trace.parent for trace in running}
    return [thread for trace in running if trace.process not in parents for thread in trace.threads]
