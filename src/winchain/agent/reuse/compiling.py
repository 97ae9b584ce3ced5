"""Makes a build in a used folder equal to one in a new folder.

After a change, the objects stay whose inputs have the same content, and what was only linked from those. Custom
commands run again, unless the project has declared what its scripts read and none of that has changed.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from winchain.agent.reuse import ninja
from winchain.agent.reuse.inputs import ChangedInputs, below
from winchain.agent.reuse.objects import Objects
from winchain.agent.reuse.tree import RECORDS, BuildTree
from winchain.files import stamps, walking
from winchain.files.disk import remove, write_text

LARGE = 20  # objects. A run says why before it drops this many
_UNDER_WAY = "under way"
Say = Callable[[str], object]
RunNinja = Callable[[list[str]], bool]  # runs it in the folder with these arguments, and says whether it passed


def _learn(tree: BuildTree) -> Objects:
    """Add what the objects read to the inputs."""
    objects = Objects(tree.folder, tree.edges, tree.inputs)
    tree.inputs.learn(
        f"build in {tree.folder.name}", [path for path in objects.all_read() if not below(path, tree.root)]
    )
    return objects


def _with_generated(tree: BuildTree, objects: Objects, record: Mapping[str, Any], same_files: bool) -> dict[str, Any]:
    """Return the record with the generated files as they are now. `same_files` says that no script has run since."""
    known, needed = record.get("generated", {}), objects.generated()
    if same_files and needed <= known.keys():
        return dict(record)
    names = sorted({*tree.files(), *ninja.outputs_of_scripts(tree.edges)})
    return {**record, "generated": walking.scan(zip(needed, needed, strict=True), known), "names": names}


def recover(tree: BuildTree) -> None:
    """Record the generated files that the finished objects were compiled from, after a kill or a build by hand."""
    if tree.load("states").get("built") == _UNDER_WAY:
        tree.store("compiled", _with_generated(tree, _learn(tree), tree.load("compiled"), same_files=False))
        tree.mark(built="")


def adopt(tree: BuildTree, began: float) -> None:
    """Take over the objects of a build by hand, apart from those whose inputs were saved after it began."""
    objects, contents = _learn(tree), tree.inputs.contents()
    added = tree.inputs.changes_since(tree.load("compiled").get("contents", contents)).added
    files = (path for path in (objects.all_read() & contents.keys()) | added if Path(path).is_file())
    saved = {path for path in files if stamps.changed(path, Path(path).stat()) > began * 1e9}
    objects.delete_stale(saved, saved & added)
    by_hand = {"objects": objects.compiled_since(began), "contents": contents}
    tree.store("compiled", {**tree.load("compiled"), "by_hand": by_hand})
    tree.mark(built=_UNDER_WAY)


def _delete_changed(
    tree: BuildTree, objects: Objects, record: dict[str, Any], changes: ChangedInputs, say: Say
) -> None:
    """Delete the objects whose inputs changed.

    Those built by hand are newer than the record, and have a record of their own.
    """
    by_hand = record.pop("by_hand", None)
    if by_hand:
        newer, objects = objects.split_by(set(by_hand["objects"]))
        since = tree.inputs.changes_since(by_hand["contents"])
        _delete_stale(tree, newer, since.paths, since.added, say)
    _delete_stale(tree, objects, changes.paths, changes.added, say)


def delete_stale_objects(tree: BuildTree, say: Say) -> Objects:
    """Delete the objects that a change of the source reaches, and record that the others are current."""
    recover(tree)
    objects, record = _learn(tree), tree.load("compiled")
    _delete_changed(tree, objects, record, tree.inputs.changes_since(record.get("contents", {})), say)
    tree.store("compiled", {**record, "contents": tree.inputs.contents()})
    return objects


def _delete_stale(tree: BuildTree, objects: Objects, changed: set[str], added: set[str], say: Say) -> None:
    def announce(stale: Sequence[ninja.Edge], causes: set[str]) -> None:
        count = sum(edge.compiles for edge in stale)
        if count >= LARGE:
            say(f"Compiling {count:,} objects again: {tree.inputs.describe(causes or changed | added)}.")

    objects.delete_stale(changed, added, announce)


def _restore_dates(known: Mapping[str, Sequence[str]]) -> set[str]:
    """Give each generated file that came out as before its old date, so that Ninja compiles nothing for it."""
    same = set()
    for path, (stamp, content) in known.items():
        now, content_now = walking.stamped(path, [stamp, content])
        if stamp and content_now == content:
            same.add(path)
            date = int(stamp.split()[1])
            if int(now.split()[1]) != date:
                os.utime(path, ns=(date, date))
    return same


class Compilation:
    def __init__(self, tree: BuildTree, say: Say) -> None:
        self._tree, self._inputs, self._say = tree, tree.inputs, say
        self._scripts_run = True
        self._log_before = ninja.last_runs(tree.folder)

    def begin(self, run_ninja: RunNinja, may_sweep: bool = True) -> None:
        """Delete what is stale, and make the generated sources to see which of them changed."""
        tree, state = self._tree, self._inputs.state()
        recover(tree)
        states = tree.load("states")
        if states.get("built") == state:
            self._scripts_run = False
        else:
            self._bring_up_to_date(states, run_ninja, may_sweep)
        tree.mark(built=_UNDER_WAY, swept=self._inputs.state())

    def _bring_up_to_date(self, states: Mapping[str, str], run_ninja: RunNinja, may_sweep: bool) -> None:
        tree, inputs = self._tree, self._inputs
        objects, record = _learn(tree), tree.load("compiled")
        changes = inputs.changes_since(record.get("contents", {}))
        for_scripts = inputs.read_by_scripts(changes.paths)
        sweeps = may_sweep and states.get("swept") != inputs.state() and bool(for_scripts)
        if sweeps:
            self._explain_scripts(for_scripts)
            tree.sweep({*tree.load("configured").get("written", ()), *tree.linked()})
        declared = objects.scripts_that_read(changes.paths)
        ninja.forget(tree.folder, declared)
        self._scripts_run = sweeps or bool(declared) or not states.get("built")
        if tree.edges:
            _delete_changed(tree, objects, record, changes, self._say)
        else:
            self._delete_for_msbuild(changes, record.get("time", 0))
        if tree.edges and self._scripts_run:
            self._generate(objects, record, run_ninja)
        record = _with_generated(tree, objects, record, same_files=not self._scripts_run)
        tree.store("compiled", {**record, "contents": inputs.contents(), "time": inputs.started})

    def _explain_scripts(self, changed: set[str]) -> None:
        if not any(edge.runs_script and edge.outputs[0] in self._log_before for edge in self._tree.edges):
            return
        if self._inputs.scripts_read is None:
            why = "and they may read anything. To narrow that, list what they read in the project's `scripts-read`"
        else:
            why = "which is in `scripts-read`"
        self._say(f"Running the custom commands again: {self._inputs.describe(changed)}, {why}.")

    def _delete_for_msbuild(self, changes: ChangedInputs, last_build: float) -> None:
        """Delete all objects if a file has an old date or may hide another.

        MSBuild goes by dates alone, and overlooks both.
        """
        if not (changes.added or walking.any_older(changes.paths, last_build)):
            return
        stale = [path for path in self._tree.all_files() if path.endswith((".obj", ".res", ".pch"))]
        if len(stale) >= LARGE:
            why = self._inputs.describe(changes.added or changes.paths)
            self._say(f"Compiling {len(stale):,} objects again: {why} in a way that MSBuild overlooks.")
        for path in stale:
            remove(Path(path))

    def _generate(self, objects: Objects, record: Mapping[str, Any], run_ninja: RunNinja) -> None:
        tree, known, needed = self._tree, record.get("generated", {}), objects.generated()
        _restore_dates(known)
        goals = [edge.name for edge in tree.edges if edge.runs_script and not needed.isdisjoint(edge.outputs)]
        if goals:
            manifest = f"{RECORDS}/generated.ninja"
            write_text(tree.folder / manifest, f"include build.ninja\nbuild winchain-first: phony {' '.join(goals)}\n")
            if not run_ninja(["-f", manifest, "winchain-first"]):
                # What a failed script did not make says nothing of the objects. The build fails at it too.
                needed = {path for path in needed if Path(path).exists()}
        added = {*tree.files(), *ninja.outputs_of_scripts(tree.edges)} - set(record.get("names", ()))
        _delete_stale(tree, objects, needed - _restore_dates(known), added, self._say)

    def finish(self, passed: bool) -> None:
        tree, inputs = self._tree, self._inputs
        ran = {name for name, _ in ninja.last_runs(tree.folder).items() - self._log_before.items()}
        if ran or self._scripts_run:
            same_files = not (
                self._scripts_run or any(edge.runs_script and edge.outputs[0] in ran for edge in tree.edges)
            )
            record = _with_generated(tree, _learn(tree), tree.load("compiled"), same_files)
            tree.store("compiled", {**record, "contents": inputs.contents()})
        tree.mark(swept=inputs.state(), built=inputs.state() if passed else "")
