"""Reads the imports, exports, versions and debug records of Windows binaries."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

SUFFIXES = (".dll", ".exe", ".pyd")
_MOST_EXPORTS = 2**16  # an ordinal has 16 bits
_SYMBOL_BYTES = 18
_TABLES = ("DIRECTORY_ENTRY_IMPORT", "DIRECTORY_ENTRY_DELAY_IMPORT")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Open a binary with its import tables. Yield None for a damaged file, which the audit reports."""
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
    """Return the names of the DLLs that a binary imports, in lower case."""
    with _opened(path) as binary:
        return [entry.dll.decode("latin-1").lower() for table in _TABLES for entry in getattr(binary, table, ())]


def exports(path: Path) -> list[str]:
    """Return the names that a DLL exports."""
    import pefile

    with pefile.PE(str(path), fast_load=True, max_symbol_exports=_MOST_EXPORTS) as binary:
        binary.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_EXPORT"]])
        symbols = binary.DIRECTORY_ENTRY_EXPORT.symbols if hasattr(binary, "DIRECTORY_ENTRY_EXPORT") else ()
        return [symbol.name.decode("latin-1") for symbol in symbols if symbol.name]


@dataclass(frozen=True)
class PdbLink:
    name: str
    guid: bytes


def pdb_link(path: Path) -> PdbLink | None:
    """Return the PDB that a binary was linked with. Its CodeView record holds RSDS, a GUID, an age and the path."""
    import pefile

    with _opened(path) as binary:
        if not binary:
            return None
        binary.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_DEBUG"]])
        for entry in getattr(binary, "DIRECTORY_ENTRY_DEBUG", ()):
            start = entry.struct.PointerToRawData
            record = bytes(binary.__data__[start : start + entry.struct.SizeOfData])
            if record.startswith(b"RSDS"):
                name = record[24:].partition(b"\0")[0].decode(errors="replace")
                return PdbLink(PureWindowsPath(name).name, record[4:20])
    return None


def image_base(path: Path) -> int:
    """Return the address at which the binary asks to be loaded, from which its debug information counts."""
    with _opened(path) as binary:
        return int(binary.OPTIONAL_HEADER.ImageBase) if binary else 0


def has_symbol_table(path: Path) -> bool:
    with _opened(path) as binary:
        return bool(binary and binary.FILE_HEADER.NumberOfSymbols)


def is_signed(path: Path) -> bool:
    """Return whether a binary has a signature, valid or not."""
    with _opened(path) as binary:
        tables = binary.OPTIONAL_HEADER.DATA_DIRECTORY if binary else ()
        return any(table.name == "IMAGE_DIRECTORY_ENTRY_SECURITY" and table.Size for table in tables)


def linker_version(path: Path) -> tuple[int, int]:
    with _opened(path) as binary:
        if not binary:
            return 0, 0
        return binary.OPTIONAL_HEADER.MajorLinkerVersion, binary.OPTIONAL_HEADER.MinorLinkerVersion


def has_appended_data(path: Path) -> bool:
    """Return whether anything follows the sections and the symbol table, as in a launcher or a self-extractor."""
    with _opened(path) as binary:
        if not binary:
            return False
        end = max((section.PointerToRawData + section.SizeOfRawData for section in binary.sections), default=0)
        if binary.FILE_HEADER.PointerToSymbolTable:  # its strings follow it, and start with their size
            strings = binary.FILE_HEADER.PointerToSymbolTable + _SYMBOL_BYTES * binary.FILE_HEADER.NumberOfSymbols
            end = max(end, strings + int.from_bytes(binary.__data__[strings : strings + 4], "little"))
        return any(binary.__data__[end:])
