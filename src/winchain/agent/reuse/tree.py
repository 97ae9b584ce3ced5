"""Makes a CMake build folder that is used again equal to a new one.

After any change, all is thrown away but what is known to be unaffected: objects whose inputs have the same content,
what was only linked from those, and downloads. What configuring wrote stays if it read nothing that changed.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from winchain.agent.reuse import cmake_trace, ninja
from winchain.agent.reuse.build_folder import TEST_TIMES
from winchain.agent.reuse.inputs import HISTORY, Inputs, below
from winchain.agent.reuse.ninja import normal
from winchain.agent.reuse.objects import Objects, is_object
from winchain.files import walking
from winchain.files.disk import read_state, remove, write_text
from winchain.files.walking import BUILD_MARK

RECORDS = "CMakeFiles/winchain"
_DOWNLOADS = ("_deps", "vcpkg_installed")
_DOWNLOAD_STAMP = re.compile(r"-stamp[\\/].*-(mkdir|download|update\w*|patch\w*)$")
_BY_LINKERS = re.compile(r"[\\/][^.\\/]*$|\.(exe|dll|pyd|lib|exp|pdb|ilk|manifest|a|so[.\d]*)$")
_NO_COMMAND = (":", "cd .")


def _stem(path: str) -> str:
    folder, name = os.path.split(path)
    return folder + os.sep + name.partition(".")[0]


class Tree:
    """`of_others` names what earlier steps made in it."""

    def __init__(self, folder: Path, inputs: Inputs, of_others: Collection[str]) -> None:
        self.folder = folder
        self.inputs = inputs
        self.trace = folder / RECORDS / "trace.json"
        self._root = normal(folder, "")
        self._of_others = {*of_others, BUILD_MARK}
        self._read_edges: list[ninja.Edge] | None = None

    def _load(self, name: str) -> dict[str, Any]:
        return read_state(self.folder / RECORDS / f"{name}.json")

    def _store(self, name: str, record: Mapping[str, Any]) -> None:
        write_text(self.folder / RECORDS / f"{name}.json", json.dumps(record))

    def _mark(self, **states: str) -> None:
        """For which state of the inputs each thing was last done."""
        self._store("states", self._load("states") | states)

    @property
    def _edges(self) -> list[ninja.Edge]:
        if self._read_edges is None:
            self._read_edges = ninja.edges(self.folder)
        return self._read_edges

    def _folders(self) -> Iterator[tuple[str, list[str]]]:
        """Each with its files, apart from downloads. An external project's are beside its stamps."""
        names = (*self._of_others, *_DOWNLOADS, *ninja.LOGS, RECORDS, TEST_TIMES)
        skipped = {normal(self._root, name) for name in names}
        for parent, folders, files in os.walk(self._root):
            if parent != self._root and any(name.endswith("-stamp") for name in folders):
                folders.clear()
                continue
            folders[:] = [name for name in folders if normal(parent, name) not in skipped]
            links = [name for name in folders if Path(parent, name).is_symlink()]
            paths = [normal(parent, name) for name in files + links]
            yield parent, [path for path in paths if path not in skipped]

    def _files(self) -> list[str]:
        """Apart from objects."""
        return [path for _, files in self._folders() for path in files if not is_object(path, self._root)]

    def _linked(self) -> set[str]:
        """The programs and libraries whose rule does nothing else, and what linkers put beside them."""
        stems: set[str] = set()
        for edge in self._edges:
            commands = [edge.variables.get(name, ":") for name in ("PRE_LINK", "POST_BUILD")]
            if edge.links and all(command in _NO_COMMAND for command in commands):
                stems.update(map(_stem, edge.outputs))
        found = {path for path in self._files() if _stem(path) in stems and _BY_LINKERS.search(path)}
        return found - ninja.commanded(self._edges)

    def _sweep(self, kept: set[str]) -> None:
        """A custom command may read more than it declares, so each one has to run again."""
        commanded = ninja.commanded(self._edges)
        again = {path for path in commanded if not (is_object(path, self._root) or _DOWNLOAD_STAMP.search(path))}
        ninja.forget(self.folder, again)
        for path in set(self._files()) - kept:
            remove(Path(path))

    def _rules_changed(self, record: Mapping[str, Any]) -> bool:
        """Whether a file came or went, or one changed that configuring is known to have read."""
        old, new = record["contents"], self.inputs.contents("configure")
        changed = walking.differences(old, new) - {normal(self.inputs.source, HISTORY)}
        for path in changed:
            if walking.NOTHING in (old.get(path, walking.NOTHING), new.get(path, walking.NOTHING)):
                return True
        return cmake_trace.any_among(changed, record["read"])

    def is_configured(self) -> bool:
        state = self.inputs.state("configure")
        if self._load("states").get("configured") == state:
            return True
        record = self._load("configured")
        if not record or record["reads_anything"] or self._rules_changed(record):
            return False
        if self.inputs.reads_history and record["history"] != self.inputs.facts.history:
            return False
        self._mark(configured=state)
        return True

    def before_configuring(self, same_settings: bool) -> None:
        record = self._load("configured")
        changed = walking.differences(record.get("contents", {}), self.inputs.contents("configure"))
        if cmake_trace.any_among(changed, record.get("fetched_with", ())):
            for path in self.folder.iterdir():
                if path.name not in self._of_others:
                    remove(path)
        same_rules = same_settings and record and not self._rules_changed(record)
        self._store("states", {})
        self._sweep(self._linked() if same_rules else set())
        for folder, _ in reversed(list(self._folders())[1:]):
            with suppress(OSError):
                Path(folder).rmdir()
        self._read_edges = None

    def after_configuring(self) -> None:
        inputs = self.inputs
        tools = normal(inputs.folders.tools, "")
        trace = cmake_trace.Trace(self.trace, inputs.source, inputs.surroundings, self._root, tools)
        lists = [path for edge in self._edges if edge.rule == "RERUN_CMAKE" for path in edge.inputs]
        inputs.learn("configure", [path for path in (*trace.named, *lists) if not below(path, self._root)])
        wanted = {path for edge in self._edges for path in edge.outputs}
        for name in ninja.seconds_by_output([self.folder]):
            path = normal(self._root, name)
            if path not in wanted and is_object(path, self._root):
                remove(Path(path))
        record = {
            "contents": inputs.contents("configure"),
            "history": inputs.facts.history,
            "read": sorted({*trace.read, *map(cmake_trace.tail, [*lists, "CMakeLists.txt"])}),
            "fetched_with": sorted(trace.fetched_with),
            "reads_anything": trace.reads_anything,
            "written": self._files(),
        }
        self._store("configured", record)
        self._mark(configured=inputs.state("configure"), swept=inputs.state())

    def _learn(self) -> Objects:
        objects = Objects(self.folder, self._edges, normal(self.inputs.folders.tools, ""))
        self.inputs.learn("build", [path for path in objects.all_read() if not below(path, self._root)])
        return objects

    def _record_compiled(self, objects: Objects) -> None:
        """What the objects that are there now were compiled from."""
        record = {
            "contents": self.inputs.contents(),
            "generated": walking.scan(objects.generated(), self._load("compiled").get("generated", {})),
            "names": sorted({*self._files(), *ninja.commanded(self._edges)}),
            "time": self.inputs.started,
        }
        self._store("compiled", record)

    def before_building(self, run_ninja: Callable[[list[str]], object]) -> None:
        states = self._load("states")
        if states.get("built") == self.inputs.state():
            return
        self._mark(built="")
        if states.get("swept") != self.inputs.state():
            self._sweep({*self._load("configured").get("written", ()), *self._linked()})
        objects, record = self._learn(), self._load("compiled")
        old, new = record.get("contents", {}), self.inputs.contents()
        changed, added = walking.differences(old, new), new.keys() - old.keys()
        if self._edges:
            objects.outdate(changed, added)
            self._generate(objects, record, run_ninja)
        elif added or walking.any_older(changed, record.get("time", 0)):  # MSBuild goes by dates alone
            for path in [path for _, files in self._folders() for path in files]:
                if path.endswith((".obj", ".res", ".pch")):
                    remove(Path(path))
        self._record_compiled(objects)
        self._mark(swept=self.inputs.state())

    def _generate(self, objects: Objects, record: Mapping[str, Any], run_ninja: Callable[[list[str]], object]) -> None:
        """Makes the generated headers and sources first. One that comes out as before gets its old date back."""
        known, needed = record.get("generated", {}), dict(objects.generated())
        _restore_dates(known)
        goals = [edge.name for edge in self._edges if edge.is_custom and not needed.keys().isdisjoint(edge.outputs)]
        if goals:
            manifest = f"{RECORDS}/generated.ninja"
            write_text(self.folder / manifest, f"include build.ninja\nbuild winchain-first: phony {' '.join(goals)}\n")
            run_ninja(["-f", manifest, "winchain-first"])
        added = {*self._files(), *ninja.commanded(self._edges)} - set(record.get("names", ()))
        objects.outdate(needed.keys() - _restore_dates(known), added)

    def after_building(self, passed: bool) -> None:
        states, compiled = self._load("states"), walking.stamped(str(self.folder / ".ninja_deps"))[1]
        if (states.get("built"), states.get("headers")) != (self.inputs.state(), compiled):
            self._record_compiled(self._learn())
            state = self.inputs.state()
            self._mark(swept=state, built=state if passed else "", headers=compiled)


def _restore_dates(known: Mapping[str, Any]) -> set[str]:
    """Returns the files that are as before."""
    same = set()
    for path, (stamp, content) in known.items():
        if stamp and walking.stamped(path)[1] == content:
            date = int(stamp.split()[1])
            os.utime(path, ns=(date, date))
            same.add(path)
    return same
