"""Chooses the cells to run, and says what each needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from winchain import targets
from winchain.components import toolchain
from winchain.config import text
from winchain.config.pins import digest
from winchain.errors import Refused, Unreachable, WinchainError, suggest
from winchain.lock.workspace import Selection, Workspace
from winchain.sources import history
from winchain.sources.inputs import ProjectInputs
from winchain.sources.snapshots import Scope, Snapshot
from winchain.store import git
from winchain.targets.images import context


@dataclass(frozen=True)
class Cell:
    selection: Selection
    prefers_linux: bool = False  # where it could run on Windows, or under Wine

    @property
    def name(self) -> str:
        return self.selection.name

    @property
    def versions(self) -> dict[str, str]:
        pins = self.selection.pins
        return {axis: pins[axis].version if axis in pins else value for axis, value in self.selection.versions.items()}

    @property
    def image(self) -> str | None:
        """Return a key that is equal for cells which share an image, or None if the cell has no image."""
        return digest(self.selection.pins) if targets.has_image(self.selection) else None

    @property
    def system(self) -> str:
        portable = any(name.startswith("linux") for name in toolchain.platforms(self.selection.toolchain))
        wanted = self.selection.toolchain
        fits_wine = {"msvc", "wine"} <= set(wanted.wants) and wanted.arch == "x64" and not self.image
        return "linux" if portable or (self.prefers_linux and fits_wine) else "windows"

    @property
    def is_large(self) -> bool:
        """Return whether the cell is too large for a hosted runner, which guarantees 14 GB of disk and ends a job after six hours."""
        return self.selection.project.recipe in ("pytorch", "paddle")

    @property
    def needs(self) -> list[str]:
        """Return the labels that a machine must have, besides its system."""
        wanted = self.selection.toolchain
        implied = {"arm64": wanted.arch == "arm64", "gpu": wanted.container.gpu}
        return list(dict.fromkeys([*(label for label in implied if implied[label]), *self.selection.project.runs_on]))

    @property
    def needs_provision(self) -> bool:
        """Return whether the cell builds on bare metal, with a component that only an installer brings."""
        wanted = self.selection.toolchain
        installs = toolchain.installs(self.selection.pins, toolchain.machines(wanted, toolchain.platforms(wanted)[0]))
        return not self.image and any(install.kind == "installer" for install in installs)

    def image_context(self) -> context.ImageContext:
        return context.describe(self.selection.toolchain, self.selection.pins)


def matrices(workspace: Workspace, project: str | None) -> list[str]:
    if project and project not in workspace.config.matrices:
        raise Refused(f'There is no matrix "{project}".', suggest(project, workspace.config.matrices))
    return [project] if project else list(workspace.config.matrices)


def choose(workspace: Workspace, project: str | None, since: str | None, pairwise: bool) -> list[Cell]:
    chosen: list[Cell] = []
    for name in matrices(workspace, project):
        selections = list(workspace.cells(name))
        selections = _changed(workspace, name, selections, since) if since else selections
        chosen += map(Cell, _covering(selections) if pairwise else selections)
    return chosen


def _changed(workspace: Workspace, name: str, cells: list[Selection], since: str) -> list[Selection]:
    root = workspace.root
    try:
        commit = git.run("rev-parse", "--verify", "--end-of-options", f"{since}^{{commit}}", cwd=root).strip()
    except Unreachable:
        raise Refused(
            f'git does not know "{since}" here.', "Name a commit or branch. In CI, fetch the history first."
        ) from None
    seen: dict[Scope, Snapshot] = {}
    today = [ProjectInputs.today(cell, root, seen) for cell in cells]
    try:
        old = Workspace.of(text.Document(root / text.NAME, git.run("show", f"{commit}:./{text.NAME}", cwd=root)))
        before = {cell.name: cell for cell in old.cells(name)} if name in old.config.matrices else {}
    except WinchainError:  # no usable file back then
        return cells
    changes = history.ChangesSinceRevision(root, commit)
    return [
        inputs.selection
        for inputs in today
        if inputs.settings_differ_from(before.get(inputs.selection.name)) or inputs.files_changed_since(changes)
    ]


def _covering(cells: Sequence[Selection]) -> list[Selection]:
    """Return a few cells that together hold every pair of versions. They are chosen greedily."""
    pairs = [set(combinations(cell.versions.items(), min(2, len(cell.versions)))) for cell in cells]
    left, kept = set().union(*pairs), []
    while left:
        kept.append(best := max(range(len(cells)), key=lambda index: len(pairs[index] & left)))
        left -= pairs[best]
    return [cells[index] for index in sorted(kept)]


def distinct_images(cells: Sequence[Cell]) -> list[Cell]:
    """Return one cell for each image."""
    return list({cell.image: cell for cell in reversed(cells) if cell.image}.values())[::-1]
