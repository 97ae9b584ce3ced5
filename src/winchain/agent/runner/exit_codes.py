"""Says in words what an exit code means."""

from __future__ import annotations

import signal
from contextlib import suppress

AT_A_DIALOG = 0xC0000420  # STATUS_ASSERTION_FAILURE, for a program that winchain ends at a dialog
# https://learn.microsoft.com/openspecs/windows_protocols/ms-erref/596a1078-e883-4972-9bbc-49e60bebca55
_WINDOWS_FAULTS = {
    0x80000003: "a breakpoint",
    0xC0000005: "an access violation",
    0xC000001D: "an illegal instruction",
    0xC000007B: "a DLL for another processor, or a damaged one",
    0xC0000094: "a division by zero",
    0xC00000FD: "a stack overflow",
    0xC0000135: "a missing DLL",
    0xC0000139: "a function that a DLL lacks",
    0xC0000142: "a DLL that failed to start",
    0xC0000374: "a corrupted heap",
    0xC0000409: "a call of abort(), or a failed security check",
    AT_A_DIALOG: "a failed assertion, or another error that the debug runtime found",
    0xE06D7363: "an uncaught C++ exception",
}
_SIGNALS = {
    "SIGSEGV": "an access violation",
    "SIGBUS": "an access to memory that is not there",
    "SIGILL": "an illegal instruction",
    "SIGFPE": "a division by zero, or another arithmetic fault",
    "SIGABRT": "a call of abort()",
}


def fault(code: int) -> str:
    """Return what crashed a program that has this exit code, or nothing for a code that a program may choose itself."""
    meaning = _WINDOWS_FAULTS.get(code & 0xFFFFFFFF, "")
    if code < 0 and not meaning:
        with suppress(ValueError):
            name = signal.Signals(-code).name
            return f"{_SIGNALS[name]} ({name})" if name in _SIGNALS else f"the signal {name}"
    return meaning


def in_words(code: int) -> str:
    """Return a text such as "exit code 3221225477, which is an access violation"."""
    return f"exit code {code}, which is {fault(code)}" if fault(code) else f"exit code {code}"
