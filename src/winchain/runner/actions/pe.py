"""The two facts of a Windows binary that bundling needs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SUFFIXES = (".dll", ".exe", ".pyd")
_TABLES = ("DIRECTORY_ENTRY_IMPORT", "DIRECTORY_ENTRY_DELAY_IMPORT")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """None for a damaged file, which the audit reports."""
    import pefile  # slow to load

    try:
        binary = pefile.PE(str(path), fast_load=True)
    except pefile.PEFormatError:
        yield None
        return
    binary.parse_data_directories(
        [pefile.DIRECTORY_ENTRY[f"IMAGE_{name}"] for name in _TABLES], import_dllnames_only=True
    )
    with binary:
        yield binary


def imports(path: Path) -> list[str]:
    """In lower case."""
    with _opened(path) as binary:
        return [entry.dll.decode("latin-1").lower() for table in _TABLES for entry in getattr(binary, table, ())]


def linker_version(path: Path) -> tuple[int, int]:
    with _opened(path) as binary:
        if not binary:
            return 0, 0
        return binary.OPTIONAL_HEADER.MajorLinkerVersion, binary.OPTIONAL_HEADER.MinorLinkerVersion
