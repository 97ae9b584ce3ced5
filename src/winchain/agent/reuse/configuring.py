"""Decides whether a build folder has to be configured again, and empties it before that."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from winchain.agent.reuse import compiling, git_questions, ninja
from winchain.agent.reuse.inputs import HISTORY, ChangedInputs, below
from winchain.agent.reuse.objects import is_object
from winchain.agent.reuse.tree import BuildTree
from winchain.files import stamps
from winchain.files.disk import remove

_DECLARE = "To narrow that, list what they read in the project's `scripts-read`"


@dataclass
class ConfigureReads:
    """What configuring is known to have read, besides the files that build.ninja lists for that."""

    tails: set[str] = field(default_factory=set)  # the ends of paths whose content it read
    paths: set[str] = field(default_factory=set)  # what the project reads at any time, or tests for
    fetched_with: set[str] = field(default_factory=set)  # tails of the archives and patches of downloaded dependencies
    questions: list[list[str]] = field(default_factory=list)  # to git
    commands: list[str] = field(default_factory=list)  # the text of those that may write a file
    ran_script: bool = False  # or a compiler that could see the source


def tail(path: str) -> str:
    """Return all that is certain of a path whose starting folder is not known."""
    parts = os.path.normcase(os.path.normpath(path)).split(os.sep)  # noqa: PTH206
    return "".join(f"{os.sep}{part}" for part in parts if part not in ("", ".", "..")) + os.sep


def _ending_in(paths: Iterable[str], tails: Iterable[str]) -> set[str]:
    """Return the paths that end in one of the tails, or that lie in a folder that does."""
    tails, found = set(tails), set()
    for path in paths if tails else ():
        text = tail(path)
        cuts = [match.start() for match in re.finditer(re.escape(os.sep), text)]
        if any(text[start : end + 1] in tails for start in cuts for end in cuts if start <= end):
            found.add(path)
    return found


class Configuration:
    def __init__(self, tree: BuildTree, env: Mapping[str, str]) -> None:
        self._tree, self._inputs, self._env = tree, tree.inputs, env
        self._git_calls_before = 0

    def _changes(self, record: Mapping[str, Any]) -> ChangedInputs:
        return self._inputs.changes_since(record.get("contents", {}), "configure")

    def _why_rules_differ(self, record: Mapping[str, Any], changes: ChangedInputs) -> str | None:
        """Return why the build rules may be out of date, or None.

        A new or removed file always counts, as any glob may match it.
        """
        inputs = self._inputs
        if changes.added or changes.removed:
            return (
                inputs.describe(changes.added, "appeared")
                if changes.added
                else inputs.describe(changes.removed, "went")
            )
        read = _ending_in(changes.paths - {ninja.normal(inputs.source, HISTORY)}, record["read"])
        return inputs.describe(read) if read else None

    def _why_scripts_differ(self, record: Mapping[str, Any], changes: ChangedInputs) -> str | None:
        inputs = self._inputs
        files = changes.paths - {ninja.normal(inputs.source, HISTORY)}
        read = inputs.read_by_scripts(files) if record["ran_script"] else set()
        if read and inputs.scripts_read is None:
            return f"{inputs.describe(read)}, and configuring runs scripts that may read anything. {_DECLARE}"
        if read:
            return f"{inputs.describe(read)}, which is in `scripts-read`"
        if record["reads_history"] and record["history"] != inputs.facts.history:
            return "the commit or the tags changed"
        if record["questions"] and self._answers_differ(record, files):
            return "git has a new answer for it"
        return None

    def _answers_differ(self, record: Mapping[str, Any], changed: Iterable[str]) -> bool:
        """Return whether git's answers may have changed.

        They may if a file was saved between CMake's question and ours.
        """
        saved = (stamps.changed(path, Path(path).stat()) for path in changed if Path(path).is_file())
        if any(moment <= record["asked"] * 1e9 for moment in saved):
            return True
        return bool(git_questions.answers(record["questions"], self._env) != record["answers"])

    def why_again(self) -> str | None:
        """Return which change of the inputs makes configuring necessary, if any."""
        state = self._inputs.state("configure")
        if self._tree.load("states").get("configured") == state:
            return None
        record = self._tree.load("configured")
        if not record:
            return "there is no record of what it read"
        changes = self._changes(record)
        why = self._why_rules_differ(record, changes) or self._why_scripts_differ(record, changes)
        if not why:
            self._tree.mark(configured=state)
        return why

    def begin(self, same_settings: bool) -> None:
        tree, record = self._tree, self._tree.load("configured")
        changes = self._changes(record)
        compiling.recover(tree)
        if _ending_in(changes.paths, record.get("fetched_with", ())):
            tree.empty()
        same_rules = same_settings and record and not self._why_rules_differ(record, changes)
        tree.store("states", {})
        tree.sweep(tree.linked() if same_rules else set())
        tree.remove_empty_folders()
        tree.reread()
        self._git_calls_before = self._inputs.git_calls

    def finish(self, reads: ConfigureReads) -> None:
        tree, inputs = self._tree, self._inputs
        descriptions = [path for edge in tree.edges if edge.regenerates for path in edge.inputs]
        paths = [path for path in (*reads.paths, *descriptions) if not below(path, tree.root)]
        inputs.learn("configure", paths)
        scripts = (edge for edge in tree.edges if edge.runs_script or edge.links)
        commands = [text for edge in scripts for text in (*edge.outputs, *edge.variables.values())]
        inputs.note_commands([*reads.commands, *commands])
        self._delete_unwanted_objects()
        other_git_calls = inputs.git_calls - self._git_calls_before > len(reads.questions)
        is_doubtful = reads.questions and git_questions.history_moved(reads.questions[0], self._env, inputs.started)
        record = {
            "contents": inputs.contents("configure"),
            "read": sorted({*reads.tails, *map(tail, [*descriptions, "CMakeLists.txt"])}),
            "fetched_with": sorted(reads.fetched_with),
            "ran_script": reads.ran_script,
            "history": inputs.facts.history,
            "reads_history": other_git_calls or any(HISTORY in path.split(os.sep) for path in paths),  # noqa: PTH206
            "questions": reads.questions,
            "answers": [] if is_doubtful else git_questions.answers(reads.questions, self._env),
            "asked": time.time(),
            "written": tree.files(),
        }
        tree.store("configured", record)
        tree.mark(configured=inputs.state("configure"), swept=inputs.state())

    def _delete_unwanted_objects(self) -> None:
        tree = self._tree
        wanted = {path for edge in tree.edges for path in edge.outputs}
        for path in ninja.last_runs(tree.folder):
            if path not in wanted and is_object(path, tree.root):
                remove(Path(path))
