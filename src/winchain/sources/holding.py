"""A project's source for the length of one run, and what is known of its state."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from winchain import terminal
from winchain.config.pins import digest
from winchain.errors import Refused
from winchain.files.ledger import listed
from winchain.flags import Flags
from winchain.lock.workspace import Selection
from winchain.plan import SourceFacts
from winchain.sources import checkouts, history, inputs, snapshots, working_tree
from winchain.sources.products import Builder
from winchain.sources.snapshots import Scope, Snapshot
from winchain.store import git, places


@dataclass(frozen=True)
class HeldSource:
    folder: Path | None  # None when the target clones it
    state: Snapshot
    commit: str | None
    notes: Sequence[str] = ()
    history: str = ""
    products_changed: bool = False
    pin: str = ""  # a digest, for a pinned source

    def facts(self, root: Path, needed: Mapping[str, str]) -> SourceFacts:
        """Return what the runner is told about the source.

        `needed` has the paths and hashes of the results that it builds on.
        """
        folder = self.folder or root
        is_users = not folder.is_relative_to(places.work_root(root))
        return SourceFacts(
            self.state.content + self.pin + digest(needed, length=16),
            {**self.state.files, **needed},
            self.history,
            os.path.relpath(working_tree.surroundings(folder, root), folder) if is_users else ".",
            [path.as_posix() for path in places.own_files(root)],
            list(self.state.products),
            self.products_changed,
            self.state.empty_folders,
        )


@dataclass(frozen=True)
class SourceUse:
    """What a run is going to do with a source."""

    writes: checkouts.Writes = "nothing"
    declared: Sequence[str] = ()  # patterns for the files that its recipe is known to write
    clones: bool = False  # the target can fetch a git source itself
    tags: bool = False  # the submodules of a pinned source need their whole history


@contextmanager
def held(selection: Selection, root: Path, flags: Flags, use: SourceUse = SourceUse()) -> Iterator[HeldSource]:
    project, pin, work = selection.project, selection.source, places.work(root, selection.name)
    wanted = project.source
    inputs.name_this_machine(root)
    if not pin:
        folder = working_tree.user_folder(wanted, root)
        builder = None if use.writes == "nothing" else Builder(work, [*use.declared, *project.writes])
        with snapshots.building(Scope.of(project, root), root, builder) as (state, changed):
            yield HeldSource(folder, state, working_tree.commit_of(folder, root), (), history.state(folder), changed)
    elif use.clones and wanted.git and not selection.project.patches:
        yield HeldSource(None, inputs.of_pin(selection, {}, {}), pin.commit, pin=digest(pin))
    else:
        wanted_history: git.History = "of submodules" if use.tags else "none"
        with checkouts.using(selection.project, pin, root, work, flags.offline, use.writes, wanted_history) as checkout:
            edits, commit, notes = checkout.edited_inputs(), pin.commit, []
            if edits:
                cause = f"The checkout differs from the pinned source:{listed(work / 'src', list(edits))}"
                if flags.locked:
                    raise Refused(f"--locked was given. {cause}", "Undo those edits, or leave out --locked.")
                terminal.warn(cause)
                commit, notes = commit and f"{commit}-dirty", [cause]
            state = replace(inputs.of_pin(selection, edits, checkout.fetched()), products=checkout.built(but=edits))
            yield HeldSource(work / "src", state, commit, notes, pin.commit or "", pin=digest(pin))
