"""What the file system says of a file, where Python's answer differs on Windows."""

from __future__ import annotations

import ctypes
import os
import stat
import sys

if sys.platform == "win32":
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _ALSO_FOLDERS = 0x80, 0x7, 3, 0x02000000
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000  # of 100 ns

    def _change_time(path: str) -> int | None:
        """https://learn.microsoft.com/windows/win32/api/winbase/ns-winbase-file_basic_info"""
        opened = _kernel.CreateFileW(path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _ALSO_FOLDERS, None)
        handle, info = wintypes.HANDLE(opened), (ctypes.c_int64 * 5)()
        is_known = _kernel.GetFileInformationByHandleEx(handle, 0, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        return (info[3] - _TICKS_BEFORE_1970) * 100 if is_known and info[3] else None  # FAT keeps none


def changed(path: str | os.PathLike[str], facts: os.stat_result) -> int:
    """When the file was last written or replaced, whatever date it bears. On Windows, st_ctime is its creation."""
    if sys.platform == "win32":
        return _change_time(os.fspath(path)) or facts.st_mtime_ns
    return facts.st_ctime_ns


def stamp(path: str | os.PathLike[str], facts: os.stat_result) -> str:
    """Changes with the file's content."""
    return f"{facts.st_size} {facts.st_mtime_ns} {changed(path, facts)}"


def is_link(path: str | os.PathLike[str]) -> bool:
    """A symbolic link or a junction. To Python a junction is a plain folder."""
    try:
        facts = os.lstat(path)
    except OSError:
        return False
    if sys.platform == "win32" and facts.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return True
    return stat.S_ISLNK(facts.st_mode)
