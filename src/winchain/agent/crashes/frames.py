"""Turns the frames that a tracer wrote into those that a person reads."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from winchain.agent.crashes.tracers import Tracer
from winchain.agent.finishing import pe
from winchain.agent.runner import processes
from winchain.files import traversal
from winchain.files.disk import holds
from winchain.plan import SYMBOLS, Frame

_STARTING = re.compile(r"\w*[mM]ainCRTStartup|BaseThreadInitThunk|__libc_start_\w+|start_thread")
_IN_WINDOWS = re.compile(r"(?i)c:\\windows\\")
_MOST_THREADS = 4


def is_own(frame: Frame, tracer: Tracer) -> bool:
    """Return whether the frame's module lies in the project's build or among its results."""
    return any(map(tracer.file_of(frame.module).is_relative_to, tracer.own_folders))


def _names_are_exact(module: Path) -> bool:
    """Return whether addr2line names the right function without line numbers.

    It does so only from an ELF symbol table.
    """
    return holds(module, [b"\0.symtab\0"], starts=(b"\x7fELF",))


def _from_dwarf(frame: Frame, tracer: Tracer) -> list[Frame]:
    """Return the frame with its line, after those of the functions that GCC has inlined there."""
    shell, module = tracer.shell, tracer.file_of(frame.module)
    if "binutils" not in shell.places or not is_own(frame, tracer):
        return [frame]
    address = frame.offset + (pe.image_base(module) if module.suffix.lower() in pe.SUFFIXES else 0)
    apart = [path for path in traversal.files(tracer.context.out / SYMBOLS) if path.name == f"{module.name}.debug"]
    argv = [shell.expand("@{binutils}/addr2line@{exe}"), "-fCi", "-e", str([*apart, module][0]), hex(address)]
    answers = re.findall(r"^(.*)\n(.*):(\d+|\?)", processes.output(argv, shell.env)[1].replace("\r", ""), re.M)
    found = [
        replace(frame, function=name, file=file, line=int(line)) for name, file, line in answers if line.strip("0?")
    ]
    is_named = answers and answers[0][0] != "??" and _names_are_exact(module)
    return found or [replace(frame, function=answers[0][0]) if is_named else frame]


def _in_source(file: str, tracer: Tracer) -> str:
    """Return a source file's name from the top of the source, if it lies there. To compilers, that folder is "."."""
    path, source = PureWindowsPath(file.rpartition("/./")[2]), PureWindowsPath(tracer.shell.places["source"])
    return (path.relative_to(source) if path.is_relative_to(source) else path).as_posix() if file else ""


def readable(thread: Sequence[Frame], tracer: Tracer) -> list[Frame]:
    """Return a thread's frames with short names, and without the runtime's frames that only start a program."""
    known = {frame: _from_dwarf(frame, tracer) for frame in set(thread)}
    frames = takewhile(
        lambda frame: not _STARTING.fullmatch(frame.function), (each for frame in thread for each in known[frame])
    )
    found = []
    for frame in frames:
        if _IN_WINDOWS.match(frame.module):  # Wine's own lines would be no help
            frame = replace(frame, file="", line=0)
        found.append(replace(frame, module=PureWindowsPath(frame.module).name, file=_in_source(frame.file, tracer)))
        if frame.function in ("main", "wmain"):
            break
    return found


def lacks_line(thread: Sequence[Frame], tracer: Tracer) -> bool:
    """Return whether the innermost frame in the project's own modules has no line."""
    innermost = next((frame for frame in thread if is_own(frame, tracer)), None)
    return bool(innermost and not _from_dwarf(innermost, tracer)[0].line)


def of_interest(threads: Sequence[Sequence[Frame]], tracer: Tracer) -> list[Sequence[Frame]]:
    """Return the first few threads that are in the project's code, or else the first of all."""
    own = [thread for thread in threads if any(is_own(frame, tracer) for frame in thread)]
    return own[:_MOST_THREADS] or list(threads[:1])
