"""The few Windows calls that the standard library does not wrap."""

from __future__ import annotations

import ctypes
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

assert sys.platform == "win32"
from ctypes import wintypes  # noqa: E402

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = wintypes.HANDLE
_kernel.OpenProcess.restype = wintypes.HANDLE
SUSPENDED = 0x4
_UTF_8 = 65001
_KILL_ON_JOB_CLOSE, _BREAKAWAY_OK = 0x2000, 0x0800
_EXTENDED_LIMITS = 9
_TERMINATE, _QUERY = 0x0001, 0x0400
_QUOTA_TERMINATE_RESUME = 0x0100 | _TERMINATE | 0x0800
_FAIL_CRITICAL_ERRORS, _NO_FAULT_BOX, _NO_OPEN_FILE_BOX = 0x0001, 0x0002, 0x8000


class _Limits(ctypes.Structure):
    """Mirrors Windows' JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _Memory(ctypes.Structure):
    """Mirrors Windows' MEMORYSTATUSEX."""

    _fields_ = (("length", wintypes.DWORD), ("load", wintypes.DWORD), ("sizes", ctypes.c_uint64 * 7))


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


class JobObject:
    """Takes a suspended process, and ends it and all its descendants when closed or when we die.

    Only a program that asks to break away from the job outlives it, as an editor or a server may.
    """

    def __init__(self, pid: int) -> None:
        self._handle = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE | _BREAKAWAY_OK)
        size = ctypes.sizeof(limits)
        _checked(_kernel.SetInformationJobObject(self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), size))
        process = wintypes.HANDLE(_checked(_kernel.OpenProcess(_QUOTA_TERMINATE_RESUME, False, pid)))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._handle, process))
            ctypes.WinDLL("ntdll").NtResumeProcess(process)
        finally:
            _kernel.CloseHandle(process)

    def has(self, pid: int) -> bool:
        process, answer = wintypes.HANDLE(_kernel.OpenProcess(_QUERY, False, pid)), wintypes.BOOL()
        _kernel.IsProcessInJob(process, self._handle, ctypes.byref(answer))
        _kernel.CloseHandle(process)
        return bool(answer.value)

    def close(self) -> None:
        _kernel.TerminateJobObject(self._handle, 1)
        _kernel.CloseHandle(self._handle)


def terminate(pid: int, code: int) -> None:
    process = wintypes.HANDLE(_kernel.OpenProcess(_TERMINATE, False, pid))
    _kernel.TerminateProcess(process, code)
    _kernel.CloseHandle(process)


@contextmanager
def without_error_dialogs() -> Iterator[None]:
    """Turn off Windows' error dialogs for this process and its children.

    https://learn.microsoft.com/windows/win32/api/errhandlingapi/nf-errhandlingapi-seterrormode
    """
    before = _kernel.SetErrorMode(_FAIL_CRITICAL_ERRORS | _NO_FAULT_BOX | _NO_OPEN_FILE_BOX)
    try:
        yield
    finally:
        _kernel.SetErrorMode(before)


def memory() -> int:
    status = _Memory(length=ctypes.sizeof(_Memory))
    _checked(_kernel.GlobalMemoryStatusEx(ctypes.byref(status)))
    return int(status.sizes[0])


def _attach_hidden_console() -> None:
    """Join the console of a helper program that was started without a window. AllocConsole would open one."""
    with subprocess.Popen(
        ["cmd", "/d", "/k", "echo up"],
        creationflags=subprocess.CREATE_NO_WINDOW,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as idle:
        assert idle.stdout
        idle.stdout.readline()
        _kernel.FreeConsole()
        _kernel.AttachConsole(idle.pid)
        idle.kill()


@contextmanager
def utf8_console() -> Iterator[None]:
    """Set the console's code page to UTF-8.

    cl prints paths in that code page even into a pipe, and Ninja reads them as UTF-8.
    """
    if not _kernel.GetConsoleOutputCP():
        _attach_hidden_console()
    before = _kernel.GetConsoleOutputCP()
    _kernel.SetConsoleOutputCP(_UTF_8)
    try:
        yield
    finally:
        _kernel.SetConsoleOutputCP(before)
