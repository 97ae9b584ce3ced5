"""A build folder of CMake's or Meson's, and the sweep that empties it of all that is not known to be unaffected."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from winchain.agent.reuse import ninja
from winchain.agent.reuse.build_folder import TEST_TIMES
from winchain.agent.reuse.inputs import Inputs
from winchain.agent.reuse.ninja import normal
from winchain.agent.reuse.objects import is_object
from winchain.files import traversal
from winchain.files.disk import read_state, remove, write_text
from winchain.files.walking import BUILD_MARK

RECORDS = ".winchain-reuse"
_DOWNLOADS = ("_deps", "vcpkg_installed")
_DOWNLOAD_STAMP = re.compile(r"-stamp[\\/].*-(mkdir|download|update\w*|patch\w*)$")
_BY_LINKERS = re.compile(r"[\\/][^.\\/]*$|\.(exe|dll|pyd|lib|exp|pdb|ilk|manifest|a|so[.\d]*)$")
_NO_COMMAND = (":", "cd .")


def _stem(path: str) -> str:
    folder, name = os.path.split(path)
    return folder + os.sep + name.partition(".")[0]


class BuildTree:
    """A build folder of CMake's or Meson's.

    `spared` names what earlier steps made there, which a sweep leaves alone.
    """

    def __init__(self, folder: Path, inputs: Inputs, spared: Collection[str] = ()) -> None:
        self.folder, self.inputs = folder, inputs
        self.root = normal(folder, "")
        self._spared = {*spared, BUILD_MARK, ".gitignore"}

    def load(self, name: str) -> dict[str, Any]:
        return read_state(self.folder / RECORDS / f"{name}.json")

    def store(self, name: str, record: Mapping[str, Any]) -> None:
        write_text(self.folder / RECORDS / f"{name}.json", json.dumps(record))

    def mark(self, **states: str) -> None:
        """Record for which state of the inputs each thing was last done."""
        self.store("states", self.load("states") | states)

    @cached_property
    def edges(self) -> list[ninja.Edge]:
        return ninja.edges(self.folder)

    def reread(self) -> None:
        """Forget the edges, because build.ninja may have been written again."""
        self.__dict__.pop("edges", None)

    def _is_left_alone(self, entry: traversal.Entry) -> bool:
        """Return whether a sweep keeps this entry.

        Downloads stay, and an external project keeps its own beside its stamps.
        """
        if entry.name in (*self._spared, *_DOWNLOADS, *ninja.LOGS, RECORDS, TEST_TIMES):
            return True
        return entry.is_folder and any(inner.name.endswith("-stamp") for inner in traversal.children(entry.path))

    def all_files(self) -> list[str]:
        names = (entry.name for entry in traversal.walk(self.folder, self._is_left_alone) if not entry.is_folder)
        return ninja.normal_names(self.root, names)

    def files(self) -> list[str]:
        """Return the files that are not objects."""
        return [path for path in self.all_files() if not is_object(path, self.root)]

    def linked(self) -> set[str]:
        """Return the programs and libraries whose rule does nothing else, and what linkers put beside them."""
        stems: set[str] = set()
        for edge in self.edges:
            commands = [edge.variables.get(name, ":") for name in ("PRE_LINK", "POST_BUILD")]
            if edge.links and all(command in _NO_COMMAND for command in commands):
                stems.update(map(_stem, edge.outputs))
        found = {path for path in self.files() if _stem(path) in stems and _BY_LINKERS.search(path)}
        return found - ninja.outputs_of_scripts(self.edges)

    def sweep(self, kept: set[str]) -> None:
        """Delete all but the objects and `kept`, and have every custom command run again."""
        commanded = ninja.outputs_of_scripts(self.edges)
        again = {path for path in commanded if not (is_object(path, self.root) or _DOWNLOAD_STAMP.search(path))}
        ninja.forget(self.folder, again)
        for path in set(self.files()) - kept:
            remove(Path(path))

    def remove_empty_folders(self) -> None:
        traversal.remove_empty_folders(self.folder, self._is_left_alone)

    def empty(self) -> None:
        """Delete the downloads and the objects too."""
        for entry in traversal.children(self.folder):
            if entry.name not in self._spared:
                remove(Path(entry.path))
