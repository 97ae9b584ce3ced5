"""The objects in a Ninja build folder, and which of them a change outdates: by content, whatever the dates say."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.agent.reuse.inputs import below
from winchain.files.disk import holds, remove

_IN_TARGET_FOLDER = re.compile(r"\.dir[\\/]")
_UNLISTED_READS = (b"__has_include", b"incbin")  # compilers do not list the files that these look at


def is_object(path: str, root: str) -> bool:
    """CMake keeps a target's objects, and what goes with them, in NAME.dir."""
    return below(path, root) and bool(_IN_TARGET_FOLDER.search(path, len(root)))


def _name(path: str) -> str:
    return path.rpartition(os.sep)[2]


class Objects:
    def __init__(self, folder: Path, edges: Sequence[ninja.Edge], tools: str) -> None:
        self._root, self._edges, self._tools = ninja.normal(folder, ""), edges, tools
        self._listed = ninja.headers(folder)
        self._compiled = [edge for edge in edges if edge.compiles and Path(edge.outputs[0]).exists()]
        self._used = {path for edge in self._compiled for path in self._read_by(edge)}

    def _read_by(self, edge: ninja.Edge) -> list[str]:
        return [*edge.inputs, *self._listed.get(edge.outputs[0], ())] if edge.outputs else []

    def all_read(self) -> set[str]:
        return {path for edge in self._edges if edge.rule != "phony" for path in self._read_by(edge)}

    def generated(self) -> list[tuple[str, str]]:
        """The files of the build folder that compilers read, as `walking.scan` takes them."""
        return [(path, path) for path in self._used if below(path, self._root) and not is_object(path, self._root)]

    def outdate(self, changed: set[str], added: set[str]) -> None:
        """Removes them. A new file may hide any other of its name."""
        if not (changed or added):
            return
        hiding = set(map(_name, added))
        affected = changed | {path for path in self._used if _name(path) in hiding}
        affected |= self._looking_at((changed | added) - self._used)
        for edge in self._compiled:
            if edge.outputs[0] not in self._listed or not affected.isdisjoint(self._read_by(edge)):
                remove(Path(edge.outputs[0]))
        names = set(map(_name, changed))
        for edge in self._edges:  # a linker script or a library may be named only in the flags
            if edge.links:
                flags = os.path.normcase(" ".join(edge.variables.values()))
                if not (changed.isdisjoint(self._read_by(edge)) and names.isdisjoint(re.split(r'[\\/ ,=:"]', flags))):
                    remove(Path(edge.outputs[0]))

    def _looking_at(self, paths: set[str]) -> set[str]:
        """The project's sources and headers that may test for one of these files, or embed it."""
        names = {os.fsencode(_name(path)).lower() for path in paths}
        found = set()
        for path in self._used if names else ():
            if not below(path, self._tools) and holds(Path(path), _UNLISTED_READS):
                text = Path(path).read_bytes().lower()
                if any(name in text for name in names):
                    found.add(path)
        return found
