"""Finds the objects in a Ninja build folder that a change makes stale. It goes by content, whatever the dates say."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Sequence
from copy import copy
from pathlib import Path

from winchain.agent.finishing import pe
from winchain.agent.reuse import ninja
from winchain.agent.reuse.inputs import Inputs, below
from winchain.files.disk import holds, remove

# CMake keeps a target's objects, and what goes with them, in NAME.dir. Meson's NAME.p also has generated sources.
_IN_TARGET_FOLDER = re.compile(r"\.dir[\\/]|\.p[\\/].*\.(o|obj|pch|gch|pdb)$")
_UNLISTED_READS = (b"__has_include", b"incbin")  # compilers do not list the files that these look at


def is_object(path: str, root: str) -> bool:
    return below(path, root) and bool(_IN_TARGET_FOLDER.search(path, len(root)))


def _name(path: str) -> str:
    return path.rpartition(os.sep)[2]


class Objects:
    def __init__(self, folder: Path, edges: Sequence[ninja.Edge], inputs: Inputs) -> None:
        self._folder, self._root, self._edges, self._inputs = folder, ninja.normal(folder, ""), edges, inputs
        self._listed = ninja.headers(folder)
        logged = ninja.last_runs(folder)
        self._compiled = [edge for edge in edges if edge.compiles and edge.outputs[0] in logged]
        self._used: set[str] = set().union(*map(self._read_by, self._compiled))

    def _read_by(self, edge: ninja.Edge) -> list[str]:
        return [*edge.inputs, *self._listed.get(edge.outputs[0], ())] if edge.outputs else []

    def compiled_since(self, moment: float) -> list[str]:
        outputs = (Path(edge.outputs[0]) for edge in self._compiled)
        return [str(path) for path in outputs if path.is_file() and path.stat().st_mtime >= moment]

    def split_by(self, outputs: Collection[str]) -> tuple[Objects, Objects]:
        """Return these objects, and the others."""
        named, others = copy(self), copy(self)
        named._compiled = [edge for edge in self._compiled if edge.outputs[0] in outputs]
        others._compiled = [edge for edge in self._compiled if edge.outputs[0] not in outputs]
        return named, others

    def all_read(self) -> set[str]:
        others = (edge for edge in self._edges if edge.rule != "phony" and not edge.regenerates)
        return self._used.union(*(edge.inputs if edge.compiles else self._read_by(edge) for edge in others))

    def generated(self) -> set[str]:
        """Return the files that the build wrote and compilers read."""
        in_folder = {path for path in self._used if below(path, self._root) and not is_object(path, self._root)}
        return in_folder | (self._used & self._inputs.products)

    def delete_stale(
        self,
        changed: set[str],
        added: set[str],
        announce: Callable[[Sequence[ninja.Edge], set[str]], object] | None = None,
    ) -> None:
        """Delete the objects and links that the files reach. A new file may hide any other of its name.

        Before that, `announce` gets their edges, and those of the changed files that compilers read.
        """
        if not (changed or added):
            return
        hiding = set(map(_name, added))
        affected = changed | {path for path in self._used if _name(path) in hiding}
        affected |= self._files_that_probe_or_embed((changed | added) - self._used)
        stale = [
            edge
            for edge in self._compiled
            if edge.outputs[0] not in self._listed or not affected.isdisjoint(self._read_by(edge))
        ]
        stale += [edge for edge in self._edges if edge.links and self._links_any(edge, changed)]
        if announce:
            announce(stale, changed & self._used)
        for link, pdb in self._links_with_pdb_after(stale):  # link.exe would add to it, and the program would show that
            remove(pdb)
            stale.append(link)
        ninja.forget(self._folder, {edge.outputs[0] for edge in stale})
        for edge in stale:
            remove(Path(edge.outputs[0]))

    def _links_with_pdb_after(self, stale: Sequence[ninja.Edge]) -> list[tuple[ninja.Edge, Path]]:
        """Return the links that follow from these edges and have left a PDB file, each with that file."""
        others = [edge for edge in self._edges if not edge.compiles and edge.outputs]
        reached = {path for edge in stale for path in edge.outputs}
        while later := [e for e in others if e.outputs[0] not in reached and not reached.isdisjoint(e.inputs)]:
            reached.update(path for edge in later for path in edge.outputs)
        links = [edge for edge in others if edge.links and edge.outputs[0] in reached]
        pdbs = ((link, self._pdb_of(link)) for link in links if link.outputs[0].endswith(pe.SUFFIXES))
        return [(link, Path(pdb)) for link, pdb in pdbs if below(pdb, self._root) and Path(pdb).is_file()]

    def _pdb_of(self, link: ninja.Edge) -> str:
        """Return the PDB of a link. CMake names it, and Meson puts it beside the program."""
        named = ninja.unescaped(link.variables.get("TARGET_PDB", "")).strip('"')
        return ninja.normal(self._folder, named or str(Path(link.outputs[0]).with_suffix(".pdb")))

    def _links_any(self, edge: ninja.Edge, changed: set[str]) -> bool:
        """Return whether a link reads a changed file. A linker script or a library may be named only in the flags."""
        flags = os.path.normcase(" ".join(edge.variables.values()))
        named = set(re.split(r'[\\/ ,=:"]', flags))
        return not (changed.isdisjoint(self._read_by(edge)) and named.isdisjoint(map(_name, changed)))

    def scripts_that_read(self, changed: set[str]) -> set[str]:
        """Return the outputs of the custom commands that declare one of these files as an input."""
        scripts = (edge for edge in self._edges if edge.runs_script)
        return {path for edge in scripts if not changed.isdisjoint(self._read_by(edge)) for path in edge.outputs}

    def _files_that_probe_or_embed(self, paths: set[str]) -> set[str]:
        """Return the project's sources and headers that may test for one of these files, or embed it."""
        names = {os.fsencode(_name(path)).lower() for path in paths}
        tools, found = ninja.normal(self._inputs.folders.tools, ""), set()
        for path in self._used if names else ():
            if not below(path, tools) and holds(Path(path), _UNLISTED_READS):
                text = Path(path).read_bytes().lower()
                if any(name in text for name in names):
                    found.add(path)
        return found
