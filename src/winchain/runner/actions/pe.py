"""What the runner has to know of a Windows binary."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SUFFIXES = (".dll", ".exe", ".pyd")
_MOST_EXPORTS = 2**16  # an ordinal has 16 bits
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


def exports(path: Path) -> list[str]:
    """Those that have a name."""
    import pefile

    with pefile.PE(str(path), fast_load=True, max_symbol_exports=_MOST_EXPORTS) as binary:
        binary.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
        symbols = binary.DIRECTORY_ENTRY_EXPORT.symbols if hasattr(binary, "DIRECTORY_ENTRY_EXPORT") else ()
        return [symbol.name.decode("latin-1") for symbol in symbols if symbol.name]


def linker_version(path: Path) -> tuple[int, int]:
    with _opened(path) as binary:
        if not binary:
            return 0, 0
        return binary.OPTIONAL_HEADER.MajorLinkerVersion, binary.OPTIONAL_HEADER.MinorLinkerVersion
