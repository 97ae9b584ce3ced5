"""Reads and edits Ninja's files: build.ninja, its log and its list of headers. https://ninja-build.org/manual.html"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from winchain.files.disk import replacing

LOGS = (".ninja_log", ".ninja_deps")
_DEPS_HEAD = b"# ninjadeps\n" + struct.pack("<i", 4)
_LIST_OF_INPUTS = 0x80000000  # in the size of a record. The others are paths
# The names that CMake and Meson give to their rules.
_COMPILING_RULE = re.compile(r"_(COMPILER|SCAN)__|^[a-z]+_(COMPILER|PCH)(_FOR_BUILD)?(_RSP)?$")
_LINKING_RULE = re.compile(r"_LINKER__|^([a-z]+|STATIC)_LINKER(_FOR_BUILD)?(_RSP)?$")
_HARMLESS_RULE = re.compile(r"^(phony|CLEAN|CLEAN_ADDITIONAL|HELP|VERIFY_GLOBS|SHSYM|CMAKE_SYMLINK_\w+)$|_DYNDEP__")
_ROOTED = re.compile(r"[A-Za-z]:|[\\/]" if os.sep == "\\" else "/")
_WORD = re.compile(r"(?:\$.|[^$ :])+|:")


def normal(folder: object, name: str) -> str:
    """Return the one spelling of a path that all comparisons use."""
    return os.path.normcase(os.path.normpath(os.path.join(str(folder), name)))  # noqa: PTH118


def normal_names(folder: str, names: Iterable[str]) -> list[str]:
    """Return `normal` for each of many names below a normal folder. On Windows, normcase takes long for each call."""
    prefix = folder.rstrip(os.sep) + os.sep if folder else ""  # os.path.join would take longer than all the rest
    plain = [os.path.normpath(name if _ROOTED.match(name) else prefix + name) for name in names]
    return os.path.normcase("\0".join(plain)).split("\0") if plain else []


def _log_rows(folder: Path) -> list[list[str]]:
    """Return the rows of Ninja's log. Each has the start and end in milliseconds, a date, an output and a hash."""
    log = folder / ".ninja_log"
    lines = os.fsdecode(log.read_bytes()).splitlines() if log.is_file() else []
    rows = (line.split("\t") for line in lines)
    return [row for row in rows if len(row) == 5 and (row[0] + row[1]).isdigit()]


def seconds_by_output(folders: Iterable[Path]) -> dict[str, float]:
    return {row[3]: (int(row[1]) - int(row[0])) / 1000 for folder in folders for row in _log_rows(folder)}


def last_runs(folder: Path) -> dict[str, str]:
    """Return a text for each output that changes whenever Ninja makes it. Outputs are spelt as by `normal`."""
    rows = _log_rows(folder)
    return dict(
        zip(normal_names(str(folder), (row[3] for row in rows)), (" ".join(row[:3]) for row in rows), strict=True)
    )


def untouched_outputs(folder: Path, names: Iterable[str]) -> Iterator[str]:
    outputs = seconds_by_output([folder])
    for name in names:
        if name in outputs and (folder / name).lstat().st_mtime_ns <= (folder / ".ninja_log").stat().st_mtime_ns:
            yield name


def forget(folder: Path, outputs: Collection[str]) -> None:
    """Remove outputs from Ninja's log, so that Ninja makes them again."""
    log = folder / ".ninja_log"
    if not (outputs and log.is_file()):
        return
    kept = []
    for line in log.read_bytes().splitlines(keepends=True):
        row = os.fsdecode(line).split("\t")
        if len(row) != 5 or normal(folder, row[3]) not in outputs:
            kept.append(line)
    with replacing(log) as draft:
        draft.write_bytes(b"".join(kept))


def _read_deps(folder: Path) -> tuple[list[str], dict[int, tuple[int, Sequence[int]]]]:
    """Return the paths as Ninja spells them, and each output's date and inputs by their numbers. The format is in its deps_log.h."""
    log = folder / ".ninja_deps"
    data = log.read_bytes() if log.is_file() else b""
    paths: list[str] = []
    found: dict[int, tuple[int, Sequence[int]]] = {}
    position = len(_DEPS_HEAD) if data.startswith(_DEPS_HEAD) else len(data)
    while position + 4 <= len(data):
        (head,) = struct.unpack_from("<I", data, position)
        size = head & ~_LIST_OF_INPUTS
        body = data[position + 4 : position + 4 + size]
        position += 4 + size
        if len(body) < size or size % 4:  # a kill cut it short
            break
        if head == size:
            paths.append(os.fsdecode(body[:-4].rstrip(b"\0")))
        else:
            output, date = struct.unpack_from("<IQ", body)
            found[output] = (date, memoryview(body)[12:].cast("I"))
    return paths, found


def headers(folder: Path) -> dict[str, list[str]]:
    """Return what the compilers and linkers said that they read for each output."""
    paths, records = _read_deps(folder)
    spelt = normal_names(str(folder), paths)
    return {spelt[output]: list(map(spelt.__getitem__, inputs)) for output, (_, inputs) in records.items()}


def all_headers(folder: Path) -> set[str]:
    """Return every path that is or was in those lists. This is far quicker."""
    return set(normal_names(str(folder), _read_deps(folder)[0]))


def replace_headers(folder: Path, replacements: Mapping[str, Sequence[str]]) -> None:
    """Replace some of the paths in Ninja's list of headers with others."""
    spelt = cache(partial(normal, folder))
    numbers: dict[str, int] = {}
    records = [_DEPS_HEAD]

    def number_of(path: str) -> int:
        if path not in numbers:
            numbers[path] = len(numbers)
            name = os.fsencode(path)
            name += b"\0" * (-len(name) % 4)
            records.append(struct.pack(f"<I{len(name)}si", len(name) + 4, name, ~numbers[path]))
        return numbers[path]

    names, listed = _read_deps(folder)
    for output, (date, inputs) in listed.items():
        olds = map(names.__getitem__, inputs)
        paths = list(dict.fromkeys(new for old in olds for new in replacements.get(spelt(old), [old])))
        body = struct.pack(f"<IQ{len(paths)}I", number_of(names[output]), date, *map(number_of, paths))
        records.append(struct.pack("<I", len(body) | _LIST_OF_INPUTS) + body)
    with replacing(folder / ".ninja_deps") as draft:
        draft.write_bytes(b"".join(records))


@dataclass
class Edge:
    name: str  # of its first output, as the file spells it
    rule: str
    outputs: list[str]
    inputs: list[str]
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def compiles(self) -> bool:
        return bool(_COMPILING_RULE.search(self.rule))

    @property
    def links(self) -> bool:
        return bool(_LINKING_RULE.search(self.rule))

    @property
    def runs_script(self) -> bool:
        """Return whether this is a custom command, which may do anything, and not a compile, a link or bookkeeping."""
        return not (self.compiles or self.links or self.regenerates or _HARMLESS_RULE.search(self.rule))

    @property
    def regenerates(self) -> bool:
        return self.rule in ("RERUN_CMAKE", "REGENERATE_BUILD")


def edges(folder: Path) -> list[Edge]:
    """Return the build statements, as CMake and Meson write them: each on one line."""
    manifest = folder / "build.ninja"
    found: list[Edge] = []
    text = re.sub(r"\$\r?\n *", "", os.fsdecode(manifest.read_bytes())) if manifest.is_file() else ""
    for line in text.splitlines():
        if line.startswith("build "):
            words = _WORD.findall(line[6:].replace("${cmake_ninja_workdir}", "").partition(" || ")[0])
            colon = words.index(":")
            outputs, inputs = _paths(folder, words[:colon]), _paths(folder, words[colon + 2 :])
            found.append(Edge(words[0], words[colon + 1], outputs, inputs))
        elif line.startswith(" ") and found:
            name, _, value = line.strip().partition(" = ")
            found[-1].variables[name] = value
    return found


def unescaped(text: str) -> str:
    """Return text from build.ninja without the dollar signs that protect its spaces and colons."""
    return re.sub(r"\$(.)", r"\1", text) if "$" in text else text


def _paths(folder: Path, words: list[str]) -> list[str]:
    plain = (unescaped(word) for word in words if word != "|")
    return normal_names(str(folder), plain)


def outputs_of_scripts(edges: Iterable[Edge]) -> set[str]:
    """Return the outputs of custom commands."""
    return {path for edge in edges if edge.runs_script for path in edge.outputs}
