"""Asks the file system about a file's dates and kind, where Python's own answer differs on Windows."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT

if sys.platform == "win32":
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _LIST_FOLDER, _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _ALSO_FOLDERS = 0x1, 0x80, 0x7, 3, 0x02000000
    _BASIC_INFO, _FULL_DIRECTORY_INFO = 0, 14
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000  # of 100 ns
    _LISTED = struct.Struct("<I28xq20xI4x")  # the way to the next entry, the change time, and the name's length

    @contextmanager
    def _opened(path: str, access: int) -> Iterator[wintypes.HANDLE]:
        opened = _kernel.CreateFileW(path, access, _SHARE_ALL, None, _OPEN_EXISTING, _ALSO_FOLDERS, None)
        try:
            yield wintypes.HANDLE(opened)
        finally:
            _kernel.CloseHandle(wintypes.HANDLE(opened))

    def _change_time(path: str) -> int | None:
        """Return a file's ChangeTime.

        https://learn.microsoft.com/windows/win32/api/winbase/ns-winbase-file_basic_info
        """
        info = (ctypes.c_int64 * 5)()
        with _opened(path, _READ_ATTRIBUTES) as handle:
            is_known = _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info))
        return (info[3] - _TICKS_BEFORE_1970) * 100 if is_known and info[3] else None  # FAT keeps none

    def _change_times_in(folder: str) -> dict[str, int]:
        """Return the ChangeTime of each file in a folder.

        https://learn.microsoft.com/windows/win32/api/winbase/ns-winbase-file_full_dir_info
        """
        found, listing = {}, ctypes.create_string_buffer(2**16)
        with _opened(folder, _LIST_FOLDER) as handle:
            while _kernel.GetFileInformationByHandleEx(handle, _FULL_DIRECTORY_INFO, listing, len(listing)):
                entries, start, step = listing.raw, 0, -1
                while step:
                    step, ticks, length = _LISTED.unpack_from(entries, start)
                    name = entries[start + _LISTED.size : start + _LISTED.size + length]
                    found[name.decode("utf-16-le", "surrogatepass")] = (ticks - _TICKS_BEFORE_1970) * 100
                    start += step
        return found


class FileFacts(NamedTuple):
    """A file's or a link's size and dates, and its `changed` if the listing of its folder has told that."""

    stat: os.stat_result
    change_time: int | None = None


def changed(path: str | os.PathLike[str], facts: os.stat_result) -> int:
    """Return when the file was last written or replaced, whatever date it bears.

    On Windows, st_ctime is its creation.
    """
    if sys.platform == "win32":
        return _change_time(os.fspath(path)) or facts.st_mtime_ns
    return facts.st_ctime_ns


def stamp(path: str | os.PathLike[str], facts: os.stat_result, change_time: int | None = None) -> str:
    """Return a text that changes with the file's content."""
    return f"{facts.st_size} {facts.st_mtime_ns} {change_time or changed(path, facts)}"


def facts_of(files: Sequence[os.DirEntry[str]]) -> list[FileFacts]:
    """Return the facts of listed files.

    NTFS is late to update the listing itself, so there each file is asked. Under Wine the listing is right, and to open
    each file would take longer than all else that a run does with it.
    """
    if sys.platform == "win32":
        if "WINELOADER" not in os.environ:
            return [FileFacts(os.lstat(listed.path)) for listed in files]
        times_in = cache(_change_times_in)
        return [
            FileFacts(
                listed.stat(follow_symlinks=False), times_in(listed.path.removesuffix(listed.name)).get(listed.name)
            )
            for listed in files
        ]
    return [FileFacts(listed.stat(follow_symlinks=False)) for listed in files]


def marks_link(facts: os.stat_result) -> bool:
    """Return whether these are the facts of a symbolic link or a junction. To Python a junction is a plain folder."""
    return stat.S_ISLNK(facts.st_mode) or getattr(facts, "st_reparse_tag", 0) == _JUNCTION


def is_link(path: str | os.PathLike[str]) -> bool:
    try:
        return marks_link(os.lstat(path))
    except OSError:
        return False
