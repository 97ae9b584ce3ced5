"""Builds a project with the releases that a bisection tries, and remembers the verdicts so that it can resume."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from winchain import terminal, workflow
from winchain.checks.bisect import Releases
from winchain.config.pins import digest
from winchain.errors import Failed, Refused
from winchain.files.disk import read_state, write_json
from winchain.flags import Flags
from winchain.lock.resolver import Clash
from winchain.lock.workspace import Selection, Workspace
from winchain.reports.report import Report
from winchain.sources import inputs
from winchain.store import places


def _memo_for(workspace: Workspace, selection: Selection, question: object) -> Path:
    """Return the file for the verdicts of this question, on today's inputs."""
    places.prepare(places.work_root(workspace.root))
    inputs.name_this_machine(workspace.root)
    today = inputs.ProjectInputs.today(selection, workspace.root, {})
    fingerprints = [each.fingerprints(portable=False, sent=False) for each in (today, *today.needs)]
    return places.work_root(workspace.root) / f"bisect-{digest(fingerprints, selection.pins, question)}.json"


class Trials:
    """The builds of one bisection. `tried` has each release's verdict and the reason for it."""

    def __init__(self, workspace: Workspace, releases: Releases, phase: str, flags: Flags) -> None:
        self._workspace, self._releases, self._phase, self._flags = workspace, releases, phase, flags
        self._memo = _memo_for(workspace, releases.selection, (releases.name, phase, flags.on, flags.filter))
        self.tried = {} if flags.clean else read_state(self._memo)

    @property
    def verdicts(self) -> dict[str, str]:
        return {version: trial["verdict"] for version, trial in self.tried.items()}

    def run(self, version: str, show: Callable[[Report], object]) -> str:
        """Build with one release, show the report, and return good, bad or skip."""
        component, flags = self._releases.name, replace(self._flags, clean=True)
        terminal.say(f"\nTrying {component} {version}")
        try:
            report = workflow.run_selection(self._phase, self._workspace, self._releases.at(version), flags)
        except (Clash, Refused) as error:
            terminal.say(f"Skipped: {str(error).splitlines()[0]}")
            return "skip"
        show(report)
        if report.status == "cancelled":
            raise KeyboardInterrupt
        # Only a step's or the audit's failure says something about the release.
        blamed = any(step.status == "failed" for step in report.steps) or report.reason.startswith("The audit")
        if report.status != "passed" and not (report.status == "failed" and blamed):
            raise Failed(
                f"{component} {version} gave no verdict. {report.reason}",
                "Fix that, and run the same command to resume.",
            )
        cause = report.findings[0]["explanation"] if report.findings else report.first_error or report.reason
        self.tried[version] = {"verdict": "good" if report.status == "passed" else "bad", "why": cause}
        write_json(self._memo, self.tried)
        return str(self.tried[version]["verdict"])
