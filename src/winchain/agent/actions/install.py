"""A step that installs from a build folder. The plain copies of unchanged source files stay from the last time."""

from __future__ import annotations

import glob
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from winchain.agent.actions.handler import Handler
from winchain.agent.reuse import build_folder, ninja
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.agent.reuse.tree import RECORDS
from winchain.agent.runner.context import Ending, RunContext
from winchain.agent.runner.masking import Masked
from winchain.files import walking
from winchain.files.disk import remove
from winchain.plan import Step
from winchain.plan.actions import Install

_COMMON_DIGITS = 32  # of a SHA-256, in every kind of record
_MANIFEST = "install_manifest.txt"


class InstallHandler(Handler[Install]):
    def __init__(self, context: RunContext, step: Step, action: Install) -> None:
        super().__init__(context, step, action)
        self._tree = context.tree_at(context.path(action.folder))
        self._kept: list[Path] = []
        self._contents: dict[str, str] = {}  # of the build folder

    def _built(self) -> dict[str, str]:
        contents = BuildFolder(self._tree.folder, self.context.inputs.folders.work).contents()
        skipped = (RECORDS, _MANIFEST, *build_folder.TEST_LOGS)
        return {name: content for name, content in contents.items() if not name.startswith(skipped)}

    def key(self) -> Mapping[str, object]:
        self._contents = self._built()
        return {"what was built": self._contents}

    def _rules(self) -> list[str]:
        scripts = (name for name in self._contents if name.endswith("cmake_install.cmake"))
        return [walking.stamped(str(self._tree.folder / name))[1] for name in scripts]

    def reusable_results(self, same_settings: bool) -> Collection[Path]:
        """Return the installed files that may stay.

        CMake skips one that has the original's date, so its content must match too.
        """
        inputs, last = self.context.inputs, self._tree.load("installed")
        self._tree.store("installed", {})
        changes = inputs.changes_since(last.get("contents", {}))
        if (
            not (same_settings and last.get("rules"))
            or changes.added
            or changes.removed
            or last["rules"] != self._rules()
        ):
            return ()
        unchanged = {content[:_COMMON_DIGITS] for content in inputs.contents().values()}
        unchanged -= {last["contents"][path][:_COMMON_DIGITS] for path in changes.paths if path in last["contents"]}
        folder = self.context.path(self.step.remove[0]).relative_to(self.context.out).as_posix()
        installed = self.context.results.contents([glob.escape(folder)])
        self._kept = [self.context.out / name for name in installed if installed[name][:_COMMON_DIGITS] in unchanged]
        return self._kept

    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        ending = self.start(log)
        if self._kept and ending.passed:
            lines = os.fsdecode((self._tree.folder / _MANIFEST).read_bytes()).splitlines()
            listed = set(ninja.normal_names(self._tree.root, lines))
            for path, name in zip(self._kept, ninja.normal_names(self._tree.root, map(str, self._kept)), strict=True):
                if name not in listed:
                    remove(path)
        return ending

    def commit(self) -> None:
        self._tree.store("installed", {"rules": self._rules(), "contents": self.context.inputs.contents()})

    def own_logs(self) -> list[str]:
        return [f"{self.action.folder}/meson-logs/*.*"]
