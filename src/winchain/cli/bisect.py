"""The command bisect, which builds a project with one release of a component after another."""

from winchain import terminal
from winchain.bisecting import Trials
from winchain.checks.bisect import Releases, search
from winchain.cli import Outcome, build
from winchain.components.component import FeedPolicy
from winchain.config.versions import order
from winchain.errors import Refused, suggest
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.plan import PHASES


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
    trials = Trials(workspace, releases, phase, flags)
    before = f"; {len(trials.tried)} were tried before" if trials.tried else ""
    terminal.say(f"{len(versions)} releases of {component}{before}")
    answer = search(versions, trials.verdicts, lambda version: trials.run(version, build.show))
    upwards = order(answer.first_bad) > order(answer.last_good)
    allowed = f"{'<' if upwards else '>'}{answer.first_bad}"
    why = trials.tried[answer.first_bad]["why"]
    terminal.say(
        f"\nThe first bad release is {component} {answer.first_bad}. The last good one is {answer.last_good}.\n{why}"
    )
    if answer.skipped:
        terminal.say(f"These could not be tried, and one of them may be the first: {', '.join(answer.skipped)}")
    rule = f'{component} = "{allowed}"'
    terminal.say(f"The rule that excludes it, for [toolchain.{selection.project.toolchain}]:\n  {rule}")
    return vars(answer) | {"why": why, "rule": rule, "tried": trials.verdicts}, 0
