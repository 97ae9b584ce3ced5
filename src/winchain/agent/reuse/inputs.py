"""The files that a run builds from: the source's, and those elsewhere that its steps turn out to read."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from winchain.agent.reuse.ninja import normal, normal_names
from winchain.files import mentions, patterns, stamps, walking
from winchain.files.disk import read_state, remove, write_json, write_text
from winchain.files.manifests import fingerprint
from winchain.plan import MENTIONED, SOURCE_COPY, Folders, SourceFacts

HISTORY = ".git"  # stands for the commit, the tags and the branch
_MACHINES = ("/usr/include/", "/usr/lib", "/usr/local/include/", "/usr/local/lib", "/lib/", "/lib64/")
_HEADER_OR_LIBRARY = re.compile(r"/include/|\.(h|hpp|a|o|so[.\d]*)$")
_SYSTEMS = ("/usr/bin", "/usr/sbin", "/usr/share", "/bin", "/sbin", "/etc", "/dev", "/proc", "/sys")


def below(path: str, *folders: str) -> bool:
    """Return whether a path is in one of the folders. All must be spelt as `ninja.normal` returns them."""
    return any(path == folder or path.startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


@dataclass(frozen=True)
class ChangedInputs:
    paths: set[str]  # all that differ
    added: set[str]
    removed: set[str]


class Inputs:
    """The inputs of a run, with paths spelt as `ninja.normal` does.

    A root is a file, or a folder that stands for its files.
    """

    def __init__(
        self, facts: SourceFacts, folders: Folders, toolchain: Iterable[str], scripts_read: Sequence[str] | None = None
    ) -> None:
        self.facts, self.folders, self.scripts_read = facts, folders, scripts_read
        self.running_step = ""
        self.git_calls = 0  # how often a step of this run has opened the project's repository
        self.source = normal(folders.source, "")
        self.surroundings = normal(folders.source, facts.surroundings)
        self._own = [folders.work, folders.out, folders.tools, *(folders.source / path for path in facts.own_files)]
        system = [os.environ["SYSTEMROOT"]] if sys.platform == "win32" else _SYSTEMS
        ours = [normal(path, "") for path in (*self._own, *toolchain, *system)]
        self._no_inputs = [folder for folder in ours if not below(self.source, folder)]
        self._around_source = [folder for folder in ours if below(self.source, folder)]
        self._file = folders.work / "read.json"
        self._memo = read_state(self._file)
        self.started = time.time()
        self._outside: dict[str, dict[str, str]] = {}
        self._stamps: dict[str, Sequence[str]] = {}

    def forget(self) -> None:
        self._memo = {}
        remove(self._file)

    @cached_property
    def names(self) -> Mapping[str, str]:
        """Return the source's files with their contents.

        They are listed here if this machine fetched the source itself.
        """
        if self.facts.files is not None:
            return self.facts.files
        memo, head = self.folders.work / "fetched.json", walking.stamped(str(self.folders.source / ".git/HEAD"))[1]
        known = read_state(memo)
        if known.get("head") != head or head == walking.NOTHING:
            files = walking.scan(walking.Walk(self.folders.source, ()).files(), {})
            known = {"head": head, "files": {name: content for name, (_, content) in files.items()}}
            write_json(memo, known)
        return dict(known["files"])

    @cached_property
    def in_source(self) -> dict[str, str]:
        return dict(zip(normal_names(self.source, self.names), self.names.values(), strict=True))

    @cached_property
    def products(self) -> set[str]:
        """Return the files that builds wrote into the source.

        They are no inputs, and are followed like generated headers.
        """
        noticed = set(self._memo.get("products", ())) - self.in_source.keys()
        return noticed.union(normal_names(self.source, self.facts.products))

    def changes_since(self, old: Mapping[str, str], *steps: str) -> ChangedInputs:
        """Compare earlier `contents` of these steps with today's."""
        new = self.contents(*steps)
        paths = walking.differences(old, new) - self.products
        absent_then = {path for path in paths if old.get(path, walking.NOTHING) == walking.NOTHING}
        absent_now = {path for path in paths if new.get(path, walking.NOTHING) == walking.NOTHING}
        history = {normal(self.source, HISTORY)}
        return ChangedInputs(paths, absent_then - history, absent_now - history)

    def name_of(self, path: str) -> str:
        """Return a path as a user would write it: from the source, if it is near."""
        if below(path, self.surroundings, self.source):
            return os.path.relpath(path, self.source).replace(os.sep, "/")
        return path

    def describe(self, paths: Collection[str], verb: str = "changed") -> str:
        """Return a reason such as "VERSION and 2 more files changed"."""
        files = sorted(name for name in map(self.name_of, paths) if name != HISTORY)
        if not files:
            return "the commit or the tags changed"
        first = next((name for name in self.names if name.lower() == files[0].lower()), files[0])
        others = len(files) - 1
        return f"{first} {verb}" if not others else f"{first} {verb}, as did {others:,} more"

    def read_by_scripts(self, paths: Iterable[str]) -> set[str]:
        """Return those that a script may read: all, unless the project has declared which."""
        if self.scripts_read is None:
            return set(paths)
        is_declared = patterns.matcher([*self.scripts_read, HISTORY])
        return {path for path in paths if is_declared(self.name_of(path))}

    def note_commands(self, commands: Iterable[str]) -> None:
        """Record the paths that they name, by which the caller tells the build's new files from the user's."""
        file = self.folders.work / MENTIONED
        known = set(read_state(file).get("checksums", ()))
        found = mentions.in_commands(commands)
        if not found <= known:
            write_text(file, json.dumps({"checksums": sorted(known | found)}))

    @cached_property
    def _source_state(self) -> str:
        return self.facts.state or fingerprint(self.names)

    @property
    def reads_history(self) -> bool:
        return bool(self._memo.get("history"))

    def roots(self, *steps: str) -> list[str]:
        """Return the roots outside the source that these steps read, or that any step read if none is named."""
        known = self._memo.get("roots", {})
        return sorted({root for step in steps or known for root in known.get(step, ())})

    def _files_at(self, root: str) -> dict[str, str]:
        """Return the files at a root, as they were when this run first looked."""
        if root not in self._outside:
            paths = [normal(path, "") for path in walking.files_at(root, self._own)]
            found = walking.scan(zip(paths, paths, strict=True), self._memo.get("stamps", {}))
            self._stamps |= found
            self._outside[root] = {path: content for path, (_, content) in found.items()}
        return self._outside[root]

    def outside(self, *steps: str) -> dict[str, str]:
        found = {path: content for root in self.roots(*steps) for path, content in self._files_at(root).items()}
        if self.reads_history:
            found[normal(self.source, HISTORY)] = self.facts.history
        return found

    def contents(self, *steps: str) -> dict[str, str]:
        return self.outside(*steps) | self.in_source

    def state(self, *steps: str) -> str:
        """Return a digest that changes whenever `contents` does, and is quicker to compute."""
        return self._source_state + fingerprint(self.outside(*steps))

    def _is_root(self, path: str) -> bool:
        if path in self.in_source or path in self.products or below(path, *self._no_inputs):
            return False
        return below(path, self.source) or not below(path, *self._around_source)

    def is_elsewhere(self, path: str) -> bool:
        """Return whether a path is outside the source, and belongs neither to winchain nor to the system."""
        return self._is_root(path) and not below(path, self.source)

    def learn(self, step: str, paths: Iterable[str]) -> None:
        """Record all the paths that a step read."""
        roots = []
        for path in sorted(filter(self._is_root, set(paths))):
            if HISTORY in Path(path).parts:
                self._memo["history"] = True
            elif self._is_new_in_source(path):
                self.products.add(path)
                self._memo["products"] = [*self._memo.get("products", ()), path]
            elif not (below(path, self.source) and Path(path).is_dir()):
                roots.append(path)
        self._memo.setdefault("roots", {})[step] = roots
        self._memo.setdefault("learnt by", {})[step] = self.running_step
        for root in set(roots) - self._outside.keys():
            files = self._files_at(root)
            for path in files:  # the step may have read it before it was saved again
                if files[path] != walking.NOTHING and stamps.changed(path, Path(path).stat()) > self.started * 1e9:
                    files[path] = "changed during the run"
        self._save()

    def _is_new_in_source(self, path: str) -> bool:
        """Return whether a file appeared in the source during this run.

        If the user saved it, the next run lists it as a source file.
        """
        if not (below(path, self.source) and Path(path).is_file() and walking.may_be_input(self.name_of(path))):
            return False
        return stamps.changed(path, Path(path).stat()) > self.started * 1e9

    def _save(self) -> None:
        write_json(self._file, self._memo | {"stamps": self._stamps})

    def system_files_read(self) -> list[str]:
        """Return the headers and libraries of Linux's own packages that the running step read.

        Wine reaches those as drive Z. What later steps read in an earlier run is left out: it may be mended by now.
        """
        own = [name for name, step in self._memo.get("learnt by", {}).items() if step == self.running_step]
        outside = (root for name in own for root in self.roots(name) if not below(root, self.surroundings))
        paths = (root.removeprefix("z:").replace("\\", "/") if "WINELOADER" in os.environ else root for root in outside)
        return [path for path in paths if path.startswith(_MACHINES) and _HEADER_OR_LIBRARY.search(path)]

    @contextmanager
    def watching_git(self) -> Iterator[dict[str, str]]:
        """Yield the variable that makes git log the repositories which it opens, and note afterwards whether it read the project's."""
        trace = self.folders.work / "git-trace.txt"
        remove(trace)
        try:
            yield {"GIT_TRACE2_EVENT": str(trace)}  # GIT_TRACE_SETUP is silent about rev-parse
        finally:
            events = os.fsdecode(trace.read_bytes()) if trace.exists() else ""
            opened = map(json.loads, re.findall(r'"worktree":("(?:\\.|[^"\\])*")', events))
            calls = sum(self._is_the_projects(normal(tree, "")) for tree in opened if os.path.isabs(tree))  # noqa: PTH117
            self.git_calls += calls
            if calls:
                self._memo["history"] = True
                self._save()

    def _is_the_projects(self, working_tree: str) -> bool:
        """Return whether a working tree is the project's own, and not the clone of a dependency or a tool."""
        copy = normal(self.folders.work, SOURCE_COPY.replace("@{build}", "build"))
        return below(working_tree, copy) or not below(working_tree, *self._no_inputs)
