"""Shows a run while it goes on: all its output, or on a terminal one live line for each step."""

import re
import shutil
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from winchain import terminal
from winchain.plan import OWN_LINE, StepResult
from winchain.reports.progress import Progress

_STEP = re.compile(rb"(?m)^\x1e?(?:==> |::group::)([^\r\n:]+)\r?$")
_WARNING = re.compile(rb"(?m)^[^\r\n]*(?:\d\)? ?: warning[: ]|: (?:Command line )?warning [A-Z]+\d+)[^\r\n]*")
_MARK = OWN_LINE.encode()
_SECONDS_BETWEEN_NOTES = 60
_LONGEST_LINE = 2**16
_MOST_WARNINGS = 20
_LAST_LINES = 30


class Display:
    """Passes all output on. Once a minute it adds how far a long build is."""

    def __init__(self) -> None:
        self._step, self._progress = "", Progress()
        self._began = self._last_note = time.monotonic()
        self._unfinished = b""
        self._lock = threading.Lock()

    def write(self, block: bytes) -> None:
        with self._lock:
            self._pass_on(block)
            lines, end, self._unfinished = (self._unfinished[-_LONGEST_LINE:] + block).rpartition(b"\n")
            position = 0
            for start in _STEP.finditer(lines) if b"==> " in lines or b"::group::" in lines else ():
                self._read(lines[position : start.start()])
                self._begin(start[1].decode(errors="replace"))
                position = start.end()
            self._read(lines[position:] + end)
            self._refresh()

    def tick(self) -> None:
        with self._lock:
            self._refresh()

    def end(self, steps: Sequence[StepResult]) -> None:
        """Show what is left to say of the steps that ran."""

    def _pass_on(self, block: bytes) -> None:
        terminal.to_screen(block.replace(_MARK, b""))

    def _begin(self, step: str) -> None:
        self._step, self._progress = step, Progress()
        self._began = self._last_note = time.monotonic()

    def _read(self, lines: bytes) -> None:
        self._progress.note(lines, time.monotonic())

    def _refresh(self) -> None:
        now = time.monotonic()
        if now - self._last_note >= _SECONDS_BETWEEN_NOTES and not self._unfinished and self._progress.text(now):
            terminal.say(f"{self._step}: {self._progress.text(now)}")
            self._last_note = now


class QuietDisplay(Display):
    """Shows the steps' output only where it matters: the compiler's warnings, and the end of a step that failed."""

    def __init__(self) -> None:
        super().__init__()
        self._shown = ""  # the live line
        self._warnings: dict[bytes, None] = {}
        self._last_lines: dict[str, deque[bytes]] = {}

    def end(self, steps: Sequence[StepResult]) -> None:
        with self._lock:
            self._read(self._unfinished)
            self._begin("")
        warnings = list(self._warnings)
        terminal.to_screen(b"".join(line + b"\n" for line in warnings[:_MOST_WARNINGS]))
        if warnings[_MOST_WARNINGS:]:
            terminal.say(f"The logs have {len(warnings) - _MOST_WARNINGS:,} more warnings.")
        for step in (step for step in steps if step.status == "failed" and self._last_lines.get(step.name)):
            terminal.say(f"\nThe last lines of {step.name}:")
            terminal.to_screen(b"".join(line + b"\n" for line in self._last_lines[step.name]))

    def _pass_on(self, block: bytes) -> None:
        """Hold everything back."""

    def _begin(self, step: str) -> None:
        if self._step:
            self._show(f"{self._step}: {terminal.duration(time.monotonic() - self._began)}")
            terminal.to_screen(b"\n")
            self._shown = ""
        super()._begin(step)

    def _read(self, lines: bytes) -> None:
        super()._read(lines)
        if b"warning" in lines:
            self._warnings |= dict.fromkeys(_WARNING.findall(lines))
        last = self._last_lines.setdefault(self._step, deque(maxlen=_LAST_LINES))
        for line in lines.splitlines():
            if _MARK in line or (line and not self._step):
                self._show("")
                terminal.to_screen(line.rpartition(_MARK)[2] + b"\n")
            elif line.strip():
                last.append(line)

    def _refresh(self) -> None:
        now = time.monotonic()
        if self._step:
            self._show(
                f"{self._step}: {terminal.duration(int(now - self._began))}  {self._progress.text(now)}".rstrip()
            )

    def _show(self, line: str) -> None:
        """Replace the live line.

        Spaces wipe the old one, because an older Windows console knows no escape sequences.
        """
        line = line[: shutil.get_terminal_size().columns - 1]
        if line != self._shown:
            terminal.to_screen(f"\r{' ' * len(self._shown)}\r{line}".encode())
            self._shown = line


@contextmanager
def showing(quiet: bool) -> Iterator[Display]:
    display, ended = QuietDisplay() if quiet else Display(), threading.Event()

    def keep_fresh() -> None:
        with suppress(OSError):  # the run itself notices a closed pipe
            while not ended.wait(1):
                display.tick()

    threading.Thread(target=keep_fresh, daemon=True).start()
    try:
        yield display
    finally:
        ended.set()
