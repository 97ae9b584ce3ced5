"""The policy for a recipe of the user's, whose steps may do anything.

After a change its build folder is emptied, and every step runs again. Only where it has left a build.ninja do the objects
stay that the change cannot reach.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.reuse import compiling, ninja
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.agent.reuse.compiling import Compilation
from winchain.agent.reuse.inputs import below
from winchain.agent.reuse.objects import Objects
from winchain.agent.reuse.record import Record
from winchain.agent.reuse.tree import BuildTree
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.masking import Masked
from winchain.files import traversal
from winchain.files.disk import remove
from winchain.plan import Step

_FOLDER = "/the build folder"  # in the record, where no step can have that name


def _trees(context: RunContext) -> list[BuildTree]:
    def lies_deeper(entry: traversal.Entry) -> bool:
        return entry.is_folder and Path(entry.path).with_name("build.ninja").exists()

    found = traversal.walk(context.shell.places["build"], lies_deeper)
    return [context.tree_at(Path(entry.path).parent) for entry in found if entry.listed.name == "build.ninja"]


def _descriptions(tree: BuildTree) -> list[str]:
    return [path for edge in tree.edges if edge.regenerates for path in edge.inputs]


class OpaqueFolder:
    def __init__(self, context: RunContext, record: Record, ledger: BuildFolder) -> None:
        self._context, self._record, self._ledger = context, record, ledger
        self._settings = ""
        self._swept: dict[BuildTree, Objects] = {}

    def _why_emptied(self, key: dict[str, str]) -> str | None:
        inputs, old = self._context.inputs, self._record.keys.get(_FOLDER)
        if old is None:
            return self._record.withdrawn.get(_FOLDER)
        if old["settings"] != key["settings"]:
            return "the recipe's steps or their variables changed"
        if old["inputs"] == key["inputs"]:
            return None
        changes, trees = inputs.changes_since(self._record.contents_seen(_FOLDER)), _trees(self._context)
        causes = changes.paths
        if trees:
            descriptions = {path for tree in trees for path in _descriptions(tree)}
            causes = inputs.read_by_scripts(causes) | changes.added | changes.removed | (causes & descriptions)
        return inputs.describe(causes) if causes else None

    def _key(self, settings: str) -> dict[str, str]:
        return {"settings": settings, "inputs": self._context.inputs.state()}

    def prepare(self, settings: str) -> None:
        """Empty the folder if anything has changed.

        `settings` is a digest of all that the steps before the tests are given.
        """
        self._settings = settings
        why = self._why_emptied(self._key(settings))
        if why:
            self._record.withdraw(why)
            self._empty()
        self._remember()

    def _remember(self) -> None:
        if self._record.keys.get(_FOLDER) != self._key(self._settings):
            self._record.remember_contents(_FOLDER, self._context.inputs.contents())
            self._record.commit(_FOLDER, self._key(self._settings))

    def _empty(self) -> None:
        trees = _trees(self._context)
        for tree in trees:
            # One step may both configure and build, so the stale objects go while the old build.ninja is there.
            self._swept[tree] = compiling.delete_stale_objects(tree, self._context.say)
            tree.store("states", {})
            tree.sweep(set())
            tree.remove_empty_folders()
            tree.reread()
        kept = {tree.root for tree in trees}
        if ninja.normal(self._ledger.folder, "") not in kept:
            for entry in list(traversal.walk(self._ledger.folder, lambda entry: ninja.normal(entry.path, "") in kept)):
                if not entry.is_folder:
                    remove(Path(entry.path))
            traversal.remove_empty_folders(self._ledger.folder)

    def settle(self) -> None:
        """Delete the objects that read generated files, where no step has configured again to show that those are the same."""
        for tree, objects in self._swept.items():
            if not (tree.folder / "build.ninja").exists():
                objects.delete_stale(objects.generated(), set())
        self._swept = {}

    @contextmanager
    def around(self, step: Step, log: Masked) -> Iterator[None]:
        """Prepare for a step before the tests, and record afterwards what it read. It may configure, build, or both."""
        context, builds = self._context, step.phase == "build"
        if builds:
            self.settle()
        for tree in _trees(context) if builds else ():
            Compilation(tree, context.say).begin(context.ninja_in(tree, step, log), may_sweep=False)
        try:
            yield
        finally:
            for tree in _trees(context):
                tree.reread()
                context.inputs.learn("configure", [path for path in _descriptions(tree) if not below(path, tree.root)])
                if builds:
                    Compilation(tree, context.say).finish(passed=False)
            self._remember()
