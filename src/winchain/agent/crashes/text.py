"""Formats a crash for the log, the JUnit file and the summary."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from winchain.plan import Crash, Frame


def _place(frame: Frame) -> str:
    if frame.line:
        return f"{frame.function or frame.module} at {frame.file}:{frame.line}"
    offset = f"{frame.module}+{frame.offset:#x}" if frame.module else f"the address {frame.offset:#x}"
    return f"{frame.function} in {offset}" if frame.function else offset


def lines(crash: Crash, most_frames: int | None = None) -> Iterator[str]:
    """Yield the test and its fault, each thread's frames, and the notes."""
    yield f"{crash.test}: {crash.fault}"
    for number, thread in enumerate(crash.threads, 1):
        if len(crash.threads) > 1:
            yield f"  thread {number}"
        # Where room is short, it is not spent on the runtime's frames above the first one that has a line.
        first = next((at for at, frame in enumerate(thread) if frame.line), 0)
        skipped = first if most_frames and first > most_frames // 2 else 0
        if skipped:
            yield f"  {skipped} frames without lines, which the log has"
        places = [(place, len(list(same))) for place, same in groupby(map(_place, thread[skipped:]))]
        for place, count in places[:most_frames]:
            yield f"  {place}" + (f" ({count} times)" if count > 1 else "")
        if most_frames and len(places) > most_frames:
            yield f"  and {len(places) - most_frames} more, which the log has"
    yield from crash.notes
