"""The base class of targets, which are the places that can carry out a plan."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from winchain.components import toolchain
from winchain.config.model import Toolchain
from winchain.config.pins import Pin
from winchain.errors import Failed, Refused
from winchain.files.ledger import Ledger
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import Plan, Result, SourceFacts
from winchain.sources.uploads import Upload
from winchain.store import places
from winchain.terminal import to_screen
from winchain.toolchain.description import Machines


@dataclass(frozen=True)
class Job:
    workspace: Workspace
    selection: Selection
    plan: Plan
    source: Path | None  # None when the target clones it
    results: Ledger
    flags: Flags
    facts: SourceFacts
    upload: Upload | None = None  # of a source of the user's, for a container or a host
    with_git: bool = False
    attached: Mapping[str, Path] = field(default_factory=dict)  # folders that the plan has placeholders for
    write: Callable[[bytes], object] = to_screen

    @property
    def scratch(self) -> Path:
        """Return the project's work folder on this machine."""
        return places.work(self.workspace.root, self.selection.name)

    def machines(self, platform: str) -> Machines:
        return toolchain.machines(self.selection.toolchain, platform)


class Target:
    name: str
    image: str | None = None
    clones = False
    is_here = False  # it builds in this machine's own folders

    def platform(self, wanted: Toolchain, pins: Mapping[str, Pin]) -> str:
        """Return the target's platform. This is the first contact with it, so it refuses what can never work."""
        raise NotImplementedError

    def run(self, job: Job) -> Result:
        """Carry out a job and stream its output. Artifacts, logs and test results end up in `job.results`."""
        raise NotImplementedError

    def shell(self, job: Job) -> int:
        """Open a prompt in the build's environment, and return its exit code."""
        raise NotImplementedError

    def command(self, job: Job) -> int:
        """Run the plan's command, and return its exit code."""
        result = self.run(job)
        if result.status == "cancelled":
            raise KeyboardInterrupt
        if result.status != "passed":
            raise (Refused if result.status == "refused" else Failed)(*result.reason.split("\n", 1))
        return result.steps[-1].exit_code or 0

    def clean(self, workspace: Workspace, images: bool) -> Iterator[str]:
        """Remove what winchain made on the target, and yield a name for each thing."""
        raise NotImplementedError

    def close(self) -> None:
        """Close any connection to the target."""
