"""What Ninja's files say about a build. https://ninja-build.org/manual.html"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from winchain.files.disk import replacing

LOGS = (".ninja_log", ".ninja_deps")
_DEPS_HEAD = b"# ninjadeps\n" + struct.pack("<i", 4)
_LIST_OF_INPUTS = 0x80000000  # in the size of a record. The others are paths
_WORD = re.compile(r"(?:\$.|[^$ :])+|:")


def normal(folder: object, name: str) -> str:
    """One spelling for each path."""
    return os.path.normcase(os.path.normpath(os.path.join(str(folder), name)))  # noqa: PTH118


def _log_rows(folder: Path) -> list[list[str]]:
    """A line is: start and end in milliseconds, date, output, hash."""
    log = folder / ".ninja_log"
    lines = os.fsdecode(log.read_bytes()).splitlines() if log.is_file() else []
    rows = (line.split("\t") for line in lines)
    return [row for row in rows if len(row) == 5 and (row[0] + row[1]).isdigit()]


def seconds_by_output(folders: Iterable[Path]) -> dict[str, float]:
    return {row[3]: (int(row[1]) - int(row[0])) / 1000 for folder in folders for row in _log_rows(folder)}


def untouched_outputs(folder: Path, names: Iterable[str]) -> Iterator[str]:
    outputs = seconds_by_output([folder])
    for name in names:
        if name in outputs and (folder / name).lstat().st_mtime_ns <= (folder / ".ninja_log").stat().st_mtime_ns:
            yield name


def forget(folder: Path, outputs: Container[str]) -> None:
    """Ninja makes an output again if its log does not have it."""
    log = folder / ".ninja_log"
    if not log.is_file():
        return
    kept = []
    for line in log.read_bytes().splitlines(keepends=True):
        row = os.fsdecode(line).split("\t")
        if len(row) != 5 or normal(folder, row[3]) not in outputs:
            kept.append(line)
    with replacing(log) as draft:
        draft.write_bytes(b"".join(kept))


def _read_deps(folder: Path) -> dict[str, tuple[int, list[str]]]:
    """Each output's date and inputs, as Ninja spells them. The format is in its deps_log.h."""
    log = folder / ".ninja_deps"
    data = log.read_bytes() if log.is_file() else b""
    paths: list[str] = []
    found = {}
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
            output, date, *inputs = struct.unpack(f"<IQ{size // 4 - 3}I", body)
            found[paths[output]] = (date, [paths[number] for number in inputs])
    return found


def headers(folder: Path) -> dict[str, list[str]]:
    """What the compilers and linkers said that they read for each output."""
    spelt = cache(partial(normal, folder))
    return {spelt(output): list(map(spelt, inputs)) for output, (_, inputs) in _read_deps(folder).items()}


def replace_headers(folder: Path, replacements: Mapping[str, Sequence[str]]) -> None:
    """Puts other paths in the place of some that `headers` gave."""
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

    for output, (date, inputs) in _read_deps(folder).items():
        paths = list(dict.fromkeys(new for old in inputs for new in replacements.get(spelt(old), [old])))
        body = struct.pack(f"<IQ{len(paths)}I", number_of(output), date, *map(number_of, paths))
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
        return "_COMPILER__" in self.rule or "_SCAN__" in self.rule

    @property
    def links(self) -> bool:
        return "_LINKER__" in self.rule

    @property
    def is_custom(self) -> bool:
        return self.rule == "CUSTOM_COMMAND"


def edges(folder: Path) -> list[Edge]:
    """The build statements, as CMake writes them: each on one line."""
    manifest = folder / "build.ninja"
    found: list[Edge] = []
    for line in os.fsdecode(manifest.read_bytes()).splitlines() if manifest.is_file() else ():
        if line.startswith("build "):
            words = _WORD.findall(line[6:].replace("${cmake_ninja_workdir}", "").partition(" || ")[0])
            colon = words.index(":")
            outputs, inputs = _paths(folder, words[:colon]), _paths(folder, words[colon + 2 :])
            found.append(Edge(words[0], words[colon + 1], outputs, inputs))
        elif line.startswith("  ") and found:
            name, _, value = line.strip().partition(" = ")
            found[-1].variables[name] = value
    return found


def _paths(folder: Path, words: list[str]) -> list[str]:
    return [normal(folder, re.sub(r"\$(.)", r"\1", word)) for word in words if word != "|"]


def commanded(edges: Iterable[Edge]) -> set[str]:
    """The outputs of custom commands."""
    return {path for edge in edges if edge.is_custom for path in edge.outputs}
