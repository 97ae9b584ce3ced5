"""Joins a plan and its source into the job that a target gets."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.preparing import Planned
from winchain.reports.report import Report
from winchain.sources import attaching, holding, inputs, snapshots, uploads
from winchain.sources.checkouts import Writes
from winchain.sources.holding import HeldSource
from winchain.sources.inputs import ProjectInputs
from winchain.store.results import Results
from winchain.targets.target import Job, Target


@dataclass(frozen=True)
class PlannedRun:
    """A plan with the target that is to carry it out, and the folder for its results."""

    workspace: Workspace
    planned: Planned
    target: Target
    flags: Flags
    kept: Results
    attached: Mapping[str, Path]  # the folders of the needed projects and of the recipe's own tools

    def held_source(self) -> AbstractContextManager[HeldSource]:
        """Give the project's source, fetched if need be, and locked against other runs."""
        work, target = self.planned.work, self.target
        writes: Writes = "anything" if work.patches_itself else "new files"
        use = holding.SourceUse(writes if target.is_here else "nothing", work.writes, target.clones, work.needs_tags)
        return holding.held(self.planned.selection, self.workspace.root, self.flags, use)

    def fingerprints(self, source: HeldSource, needed: Sequence[Report]) -> dict[str, str]:
        """Return those of all the inputs that are known before the run."""
        selection = self.planned.selection
        own = ProjectInputs(selection, self.workspace.root, source.state)
        found = own.fingerprints(portable=bool(selection.versions), sent=not self.target.is_here)
        for need in needed:
            if need.matrix == selection.project_name:  # it built this cell's wheel, and knows what that read
                found = {**need.fingerprints, **found}
            else:
                found |= inputs.of_need(need.matrix, need.fingerprints)
        return found

    def job(self, source: HeldSource, needed: Sequence[Report] = ()) -> Job:
        selection, root, plan, upload = self.planned.selection, self.workspace.root, self.planned.plan, None
        if not (self.target.is_here or selection.source):
            upload = uploads.choose(source.state, snapshots.Scope.of(selection.project, root), root)
            plan = replace(plan, source_in_copy=upload.source_in_copy)
        facts = source.facts(root, self._files_of(needed))
        job = Job(self.workspace, selection, plan, source.folder, self.kept, self.flags, facts, upload)
        return replace(job, with_git=self.planned.work.reads_git, attached=self.attached)

    def _files_of(self, needed: Sequence[Report]) -> dict[str, str]:
        """Return the hash of each file that the needed projects have installed, by the path that this build sees."""
        found: dict[str, str] = {}
        for need in needed:
            folder = self.attached[attaching.placeholder(need.matrix)].as_posix()
            found |= {f"{folder}/{name.partition('/')[2]}": content for name, content in need.sha256.items()}
        return found
