"""Reads the facts of a PE file, and finds such files in folders and wheels."""

import mmap
import os
import re
import shutil
import struct
import tempfile
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pefile

from winchain.agent.finishing.pe import SUFFIXES
from winchain.checks.audit.packages import Package, installed_in, of_wheel
from winchain.errors import Refused
from winchain.files import traversal
from winchain.store.archives import DAMAGE, MAX_MEMBERS
from winchain.terminal import size

MAX_EXPANDED = 16 * 10**9
_MACHINES = {0x14C: "x86", 0x8664: "x64", 0xAA64: "arm64", 0x1C4: "arm"}
# Rich header products of Visual Studio 2015 and later: the linker; C and C++, also with LTCG and PGO.
_LINKER, _COMPILERS = 0x102, range(0x104, 0x10F)
_EXPORTS, _IMPORTS, _SIGNATURE, _DELAY_IMPORTS, _DOTNET = 0, 1, 4, 13, 14
# pefile's limits are for malware. C++ libraries import more symbols, with longer names.
pefile.MAX_IMPORT_SYMBOLS = 2**20
pefile.MAX_IMPORT_NAME_LENGTH = 2**14

Symbol = bytes | int


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Binary:
    path: str
    machine: str | None  # None for .NET code that runs anywhere
    linker: str
    linker_build: int | None  # None without a Rich header
    compiler_builds: frozenset[int]
    imports: Mapping[str, frozenset[Symbol]]
    delayed: frozenset[str]
    exports: frozenset[Symbol]
    signed: bool
    package: Package | None = None

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name.lower()

    @property
    def compiler(self) -> str | None:
        """Return the toolset that compiled this, if known.

        Its compiler has the linker's build number; others come from static libraries.
        """
        return f"{self.linker}.{self.linker_build}" if self.linker_build in self.compiler_builds else None


@dataclass(frozen=True)
class Unreadable:
    path: str
    message: str
    fix: str = "Build or download it again."


def _exports(image: pefile.PE, address: int) -> frozenset[Symbol]:
    """Return the exported names and ordinals. pefile's own objects would take seconds for 30,000 exports."""
    if not address:
        return frozenset()
    base, functions, names, _, table = struct.unpack("<5I", image.get_data(address + 16, 20))
    if max(functions, names) > 2**16:
        raise pefile.PEFormatError("its export table is larger than the format allows")
    data, addresses = image.__data__, struct.unpack(f"<{names}I", image.get_data(table, 4 * names) if names else b"")
    starts = map(image.get_offset_from_rva, addresses)
    return frozenset([*(data[start : data.find(b"\0", start)] for start in starts), *range(base, base + functions)])


class _PeFile(pefile.PE):  # type: ignore[misc]
    def close(self) -> None:
        """Do nothing.

        pefile's method runs a full garbage collection, whose cost grows with every binary that was read.
        """


def read(file: Path, path: str, package: Package | None = None) -> Binary | Unreadable:
    try:
        with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return _facts(_PeFile(data=data, fast_load=True), path, package, len(data))
    except (pefile.PEFormatError, struct.error, IndexError, AttributeError, ValueError, OSError) as error:
        cause = str(getattr(error, "value", error)).rstrip(".").replace("cannot mmap an empty file", "it is empty")
        return Unreadable(path, f"{path} is not a whole Windows binary: {cause}.")


def _facts(image: pefile.PE, path: str, package: Package | None, length: int) -> Binary:
    sections, header = image.sections, image.OPTIONAL_HEADER
    ends = (section.PointerToRawData + section.SizeOfRawData for section in sections if section.SizeOfRawData)
    if len(sections) < image.FILE_HEADER.NumberOfSections or max(ends, default=0) > length:
        raise pefile.PEFormatError("it ends before its sections do")
    directories = dict(enumerate(entry.VirtualAddress for entry in header.DATA_DIRECTORY))
    image.parse_data_directories([_IMPORTS, _DELAY_IMPORTS])
    if any("Error parsing the import directory" in warning for warning in image.get_warnings()):
        raise pefile.PEFormatError("its import table is damaged")
    imports: dict[str, frozenset[Symbol]] = {}
    direct = getattr(image, "DIRECTORY_ENTRY_IMPORT", [])
    for entry in (*direct, *getattr(image, "DIRECTORY_ENTRY_DELAY_IMPORT", [])):
        symbols = (symbol.ordinal if symbol.import_by_ordinal else symbol.name for symbol in entry.imports)
        name = entry.dll.decode("latin-1")
        imports[name] = imports.get(name, frozenset()).union(symbols)
    rich = [divmod(value, 2**16) for value in (image.parse_rich_header() or {}).get("values", [])[::2]]
    machine = _MACHINES.get(image.FILE_HEADER.Machine, hex(image.FILE_HEADER.Machine))
    return Binary(
        path,
        None if directories.get(_DOTNET) and machine == "x86" else machine,
        f"{header.MajorLinkerVersion}.{header.MinorLinkerVersion}",
        max((build for product, build in rich if product == _LINKER), default=0) if rich else None,
        frozenset(build for product, build in rich if product in _COMPILERS),
        imports,
        frozenset(imports) - {entry.dll.decode("latin-1") for entry in direct},
        _exports(image, directories.get(_EXPORTS, 0)),
        bool(directories.get(_SIGNATURE)),
        package,
    )


def _in_wheel(file: Path, shown: str) -> list[Binary | Unreadable]:
    try:
        with zipfile.ZipFile(file) as wheel, tempfile.TemporaryDirectory() as folder:
            listed = wheel.infolist()
            expanded = sum(member.file_size for member in listed)
            if expanded > MAX_EXPANDED or len(listed) > MAX_MEMBERS:
                message = (
                    f"{shown} expands to {size(expanded)} in {len(listed):,} files. "
                    f"The limits are {size(MAX_EXPANDED)} and {MAX_MEMBERS:,}."
                )
                return [Unreadable(shown, message, "If you trust it, unpack it and audit the folder.")]

            package = of_wheel(wheel, file)

            def one(member: zipfile.ZipInfo) -> Binary | Unreadable:
                with wheel.open(member) as packed, (copy := Path(folder, str(id(member)))).open("wb") as plain:
                    shutil.copyfileobj(packed, plain, 2**22)
                binary = read(copy, f"{shown}/{member.filename}", package)
                copy.unlink()
                return binary

            members = [member for member in listed if member.filename.lower().endswith(SUFFIXES)]
            with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
                return list(pool.map(one, sorted(members, key=lambda member: -member.file_size)))
    except (*DAMAGE, RuntimeError, ValueError) as error:  # zipfile's words for encryption and for bad offsets
        return [Unreadable(shown, f"{shown} is not a whole wheel: {error}.")]


def find(path: Path, shown: str | None = None, package: Package | None = None) -> list[Binary | Unreadable]:
    """Return the binaries at a path: a binary, a wheel, a zip file, or a folder of those such as a Python environment."""
    shown = shown or path.as_posix()
    if path.is_dir():
        files = filter(Path.is_file, traversal.files(path, *SUFFIXES, ".whl"))
        owners, found = installed_in(path), []
        for file in files:
            owner = owners.get(Path(os.path.normpath(file)))
            found += find(file, f"{shown}/{file.relative_to(path).as_posix()}", owner)
    elif not path.is_file():
        raise Refused(f"{path} does not exist.", "Name a binary, a folder or a wheel.")
    elif re.search(r"\.(whl|zip)$", path.name, re.I):
        found = _in_wheel(path, shown)
    else:
        found = [read(path, shown, package)]
    return sorted(found, key=lambda binary: binary.path)
