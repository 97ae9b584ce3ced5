"""The command bisect, which builds a project with one release of a component after another."""

from dataclasses import replace

from winchain import terminal, workflow
from winchain.checks.bisect import Releases, search
from winchain.cli import Outcome, build
from winchain.components.component import FeedPolicy
from winchain.config.pins import digest
from winchain.config.versions import order
from winchain.errors import Failed, Refused, suggest
from winchain.files.disk import read_state, write_json
from winchain.flags import Flags
from winchain.lock.resolver import Clash
from winchain.lock.workspace import Workspace
from winchain.plan import PHASES
from winchain.sources import inputs
from winchain.store import places


def bisect(
    project: str,
    component: str | None = None,
    good: str | None = None,
    bad: str | None = None,
    phase: str = "test",
    refresh: bool = False,
    *,
    flags: Flags,
) -> Outcome:
    if not (component and good and bad):
        raise Refused(
            "bisect needs --component, --good and --bad.",
            f"For example: `winchain bisect {project} --component vs --good 17.8.* --bad 17.14.*`.",
        )
    if phase not in PHASES:
        raise Refused(f'There is no phase "{phase}".', suggest(phase, PHASES))
    workspace = Workspace.open()
    selection = workspace.select(project)
    releases = Releases(workspace, selection, component, FeedPolicy(flags.offline, refresh))
    versions = releases.between(good, bad)
    places.prepare(places.work_root(workspace.root))
    inputs.name_this_machine(workspace.root)
    today = inputs.ProjectInputs.today(selection, workspace.root, {})
    question = digest(
        [each.fingerprints(portable=False, sent=False) for each in (today, *today.needs)],
        selection.pins,
        component,
        phase,
        flags.on,
        flags.filter,
    )
    memo = places.work_root(workspace.root) / f"bisect-{question}.json"
    tried = {} if flags.clean else read_state(memo)
    terminal.say(f"{len(versions)} releases of {component}" + (f"; {len(tried)} were tried before" if tried else ""))

    def test(version: str) -> str:
        terminal.say(f"\nTrying {component} {version}")
        try:
            report = workflow.run_selection(phase, workspace, releases.at(version), replace(flags, clean=True))
        except (Clash, Refused) as error:
            terminal.say(f"Skipped: {str(error).splitlines()[0]}")
            return "skip"
        build.show(report)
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
        tried[version] = {"verdict": "good" if report.status == "passed" else "bad", "why": cause}
        write_json(memo, tried)
        return str(tried[version]["verdict"])

    answer = search(versions, {version: trial["verdict"] for version, trial in tried.items()}, test)
    upwards = order(answer.first_bad) > order(answer.last_good)
    allowed = f"{'<' if upwards else '>'}{answer.first_bad}"
    why = tried[answer.first_bad]["why"]
    terminal.say(
        f"\nThe first bad release is {component} {answer.first_bad}. The last good one is {answer.last_good}.\n{why}"
    )
    if answer.skipped:
        terminal.say(f"These could not be tried, and one of them may be the first: {', '.join(answer.skipped)}")
    rule = f'{component} = "{allowed}"'
    terminal.say(f"The rule that excludes it, for [toolchain.{selection.project.toolchain}]:\n  {rule}")
    return vars(answer) | {
        "why": why,
        "rule": rule,
        "tried": {version: trial["verdict"] for version, trial in tried.items()},
    }, 0
