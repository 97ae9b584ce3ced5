"""Reads and edits Linux programs and libraries, with the pinned patchelf."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Iterable
from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell

_PROGRAMS_AND_LIBRARIES = (b"\2\0", b"\3\0")  # e_type
_64_BITS_LITTLE_ENDIAN = b"\2\1"
_NO_BITS = 8  # the type of a section that takes no room in the file


def is_binary(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as stream:
        head = stream.read(18)
    return head.startswith(b"\x7fELF") and head.endswith(_PROGRAMS_AND_LIBRARIES)


def appended_data(path: Path) -> bytes:
    """Return what follows the sections of a 64-bit file, as in a launcher. https://man7.org/linux/man-pages/man5/elf.5.html"""
    with path.open("rb") as stream:
        head = stream.read(64)
        if len(head) < 64 or head[4:6] != _64_BITS_LITTLE_ENDIAN:
            return b""
        table, size, count = struct.unpack_from("<Q10xHH", head, 40)
        stream.seek(table)
        headers = stream.read(size * count)
        if not count or size != 64 or len(headers) < size * count:
            return b""
        sections = struct.iter_unpack("<4xI16xQQ24x", headers)
        stream.seek(
            max(table + size * count, *(start + length for kind, start, length in sections if kind != _NO_BITS))
        )
        rest = stream.read()
    return rest if any(rest) else b""


class Patchelf:
    def __init__(self, shell: Shell) -> None:
        self._program = shell.expand("@{repair-tool}/scripts/patchelf")

    def _ask(self, flag: str, binary: Path) -> str:
        """Return what patchelf prints for a flag, or nothing for a statically linked program."""
        code, text = processes.output([self._program, flag, str(binary)], {})
        return text if code == 0 else ""

    def needed(self, binary: Path) -> list[str]:
        return self._ask("--print-needed", binary).split()

    def search_path(self, binary: Path) -> list[str]:
        return [entry for entry in self._ask("--print-rpath", binary).split(":") if entry]

    def change(self, binary: Path, *flags: str) -> None:
        mode = binary.stat().st_mode
        binary.chmod(mode | stat.S_IWUSR)
        appended = appended_data(binary)  # patchelf may add to the end of the file, where a program looks for that
        if appended:
            os.truncate(binary, binary.stat().st_size - len(appended))
        code, text = processes.output([self._program, *flags, str(binary)], {})
        with binary.open("ab") as stream:
            stream.write(appended)
        binary.chmod(mode)
        if code != 0:
            raise BadResult(
                f"could not change {binary.name}: {text}\nTo leave it as it is, set the option bundle = false"
            )

    def set_search_path(self, binary: Path, entries: Iterable[str]) -> None:
        joined = ":".join(dict.fromkeys(entries))
        self.change(binary, "--force-rpath", "--set-rpath", joined)  # only this wipes the old text
        if not joined:
            self.change(binary, "--remove-rpath")
