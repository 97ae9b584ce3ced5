"""A project's source for the length of one run, and what is known of its state."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from winchain import terminal
from winchain.config.pins import digest
from winchain.errors import Refused
from winchain.files.ledger import listed
from winchain.flags import Flags
from winchain.lock.workspace import Selection
from winchain.plan import SourceFacts
from winchain.sources import checkouts, history, inputs, snapshots, working_tree
from winchain.sources.snapshots import Scope, Snapshot
from winchain.store import git, places


@dataclass(frozen=True)
class HeldSource:
    folder: Path | None  # None when the target clones it
    state: Snapshot
    commit: str | None
    notes: Sequence[str] = ()
    history: str = ""

    def facts(self, root: Path, needed: Mapping[str, str]) -> SourceFacts:
        """`needed` has the paths and hashes of the results that the project builds on."""
        folder = self.folder or root
        is_users = not folder.is_relative_to(places.work_root(root))
        return SourceFacts(
            self.state.with_products + digest(needed, length=16),
            {**self.state.files, **needed},
            self.history,
            os.path.relpath(working_tree.surroundings(folder, root), folder) if is_users else ".",
            [path.as_posix() for path in places.own_files(root)],
        )


@contextmanager
def held(
    selection: Selection, root: Path, flags: Flags, writes: checkouts.Writes, clones: bool = False, tags: bool = False
) -> Iterator[HeldSource]:
    """With `tags`, the submodules of a pinned source have their whole history."""
    wanted, pin = selection.project.source, selection.source
    inputs.name_this_machine(root)
    if not pin:
        folder = working_tree.user_folder(wanted, root)
        with snapshots.building(Scope.of(selection.project, root), root, makes_files=writes != "nothing") as state:
            yield HeldSource(folder, state, working_tree.commit_of(folder, root), history=history.state(folder))
    elif clones and wanted.git and not selection.project.patches:
        yield HeldSource(None, inputs.of_pin(selection, {}, {}), pin.commit)
    else:
        work = places.work(root, selection.name)
        wanted_history: git.History = "of submodules" if tags else "none"
        with checkouts.using(selection.project, pin, root, work, flags.offline, writes, wanted_history) as checkout:
            edits, commit, notes = checkout.edited_inputs(), pin.commit, []
            if edits:
                cause = f"The checkout differs from the pinned source:{listed(work / 'src', list(edits))}"
                if flags.locked:
                    raise Refused(f"--locked was given. {cause}", "Undo those edits, or leave out --locked.")
                terminal.warn(cause)
                commit, notes = commit and f"{commit}-dirty", [cause]
            yield HeldSource(
                work / "src", inputs.of_pin(selection, edits, checkout.fetched()), commit, notes, pin.commit or ""
            )
