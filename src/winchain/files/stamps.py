"""What the file system says of a file, where Python's answer differs on Windows."""

from __future__ import annotations

import ctypes
import os
import stat
import sys

_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT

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


def facts_of(listed: os.DirEntry[str]) -> os.stat_result:
    """Return the size and dates of a listed file. NTFS is late to update those in the listing itself, unlike Wine."""
    if sys.platform == "win32" and "WINELOADER" not in os.environ:
        return os.lstat(listed.path)
    return listed.stat(follow_symlinks=False)


def marks_link(facts: os.stat_result) -> bool:
    """Return whether these are the facts of a symbolic link or a junction. To Python a junction is a plain folder."""
    return stat.S_ISLNK(facts.st_mode) or getattr(facts, "st_reparse_tag", 0) == _JUNCTION


def is_link(path: str | os.PathLike[str]) -> bool:
    try:
        return marks_link(os.lstat(path))
    except OSError:
        return False
