"""Ends the programs that wait at a dialog of Visual C++'s runtime, with nobody there to answer it.

A Debug program opens one for a failed assertion, for a damaged heap or stack, and in abort(). No setting of the parent
process turns that off.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from winchain.agent.runner import exit_codes, win32

assert sys.platform == "win32"
from ctypes import wintypes  # noqa: E402

_DIALOG_CLASS = "#32770"
_TITLE = "Microsoft Visual C++"  # "Runtime Library" or "Debug Library" follows
_GET_TEXT, _ABORT_IF_HUNG, _MILLISECONDS = 0x000D, 0x2, 1000


@cache
def _user32() -> Any:
    library = ctypes.WinDLL("user32")
    library.FindWindowExW.argtypes = (wintypes.HWND, wintypes.HWND, wintypes.LPCWSTR, wintypes.LPCWSTR)
    library.FindWindowExW.restype = wintypes.HWND
    return library


def _windows(parent: int | None, kind: str) -> list[int]:
    found: list[int] = []
    while window := _user32().FindWindowExW(parent, found[-1] if found else None, kind, None):
        found.append(window)
    return found


def _text(window: int) -> str:
    text = ctypes.create_unicode_buffer(4096)
    _user32().SendMessageTimeoutW(
        wintypes.HWND(window), _GET_TEXT, len(text), text, _ABORT_IF_HUNG, _MILLISECONDS, None
    )
    return text.value


def end_programs_at_dialogs(job: win32.JobObject, before: Callable[[], object]) -> str:
    """Return the texts of the dialogs, as lines for the log."""
    said = ""
    for dialog in _windows(None, _DIALOG_CLASS):
        pid = wintypes.DWORD()
        _user32().GetWindowThreadProcessId(wintypes.HWND(dialog), ctypes.byref(pid))
        if job.has(pid.value) and _text(dialog).startswith(_TITLE):
            lines = (line for label in _windows(dialog, "Static") for line in _text(label).splitlines() if line.strip())
            said += "".join(f"{line}\n" for line in ("error: a program was ended at this dialog:", *lines))
            before()
            win32.terminate(pid.value, exit_codes.AT_A_DIALOG)
    return said
