"""Turns a selected project into its plan. `shell`, `run`, `env` and `presets` share these stages with a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from winchain import terminal
from winchain.agent.runner import machine, preflight
from winchain.agent.runner.environment import Shell
from winchain.checks import after_run
from winchain.components import COMPONENTS, toolchain
from winchain.config.model import Source, Toolchain
from winchain.config.pins import Pin
from winchain.errors import Refused, WinchainError
from winchain.flags import Flags
from winchain.lock import gaps
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import DebugRequest, Plan
from winchain.recipes import planning
from winchain.recipes.recipe import Work
from winchain.reports import failures
from winchain.sources import attaching
from winchain.store import places, tools
from winchain.targets.target import Target


@dataclass(frozen=True)
class Planned:
    selection: Selection  # with the pins that the lock had left out
    plan: Plan
    work: Work
    notes: list[str]
    reruns_failed: bool


def check_flags(phase: str, flags: Flags) -> None:
    if flags.jobs is not None and flags.jobs < 1:
        raise Refused(f"--jobs {flags.jobs} is too few.", "Give 1 or more.")
    if flags.require_tests and phase != "test":
        raise Refused(f"{phase} runs no tests, so --require-tests would always fail.", "Use it with test.")
    if flags.require_tests and flags.allow_no_tests:
        raise Refused("--require-tests and --allow-no-tests contradict each other.", "Leave one out.")
    if flags.rerun_failed and (phase != "test" or flags.filter):
        raise Refused("--rerun-failed chooses the tests that run.", "Use it with test, and without --filter.")
    if flags.reproduce and phase != "build":
        raise Refused("--reproduce compares what two builds make.", "Use it with build.")


def with_source(selection: Selection, folder: str | Path | None) -> Selection:
    if folder is None:
        return selection
    if not Path(folder).is_dir():
        raise Refused(f"--source {folder} is not a folder.", "Correct the path.")
    if selection.project.patches:
        terminal.warn("The project's patches are not applied to --source, which is yours.")
    source = Source(selection.project.source.place, path=str(Path(folder).resolve()))
    return replace(selection, project=replace(selection.project, source=source, patches=()), source=None)


def likely_platform(wanted: Toolchain, pins: Mapping[str, Pin], on: str) -> str:
    """Return the platform that a target most likely has, for a plan that is made without asking it."""
    platforms = toolchain.platforms(wanted)
    elsewhere = "linux-64" if "linux" in pins else platforms[-1]  # Windows sorts last
    likely = {"local": machine.platform(), "wine": "win-64"}.get(on, elsewhere)
    return likely if likely in platforms else platforms[-1]


def check_platform(wanted: Toolchain, on: str, platform: str) -> None:
    platforms = toolchain.platforms(wanted)
    if platform in platforms:
        return
    fix = "Use --on docker or --on HOST. `build --dry-run` shows the plan on any machine."
    if toolchain.runs_under_wine(wanted):
        fix = "Use --on wine, --on docker or --on HOST."
    elif "msvc" in wanted.wants and platform == machine.platform() == "linux-64":
        fix = 'To build here, add wine = "10.*" to it and run `winchain lock`. Or use --on docker or --on HOST.'
    elif not any(COMPONENTS[name].windows_only for name in wanted.wants) and not platform.startswith("osx"):
        fix = f'Add "{platform}" to its platforms, and run `winchain lock`.'
    raise Refused(f"Toolchain {wanted.name} runs on {', '.join(platforms)}, and {on} is {platform}.", fix)


def _with_complete_pins(
    workspace: Workspace, selection: Selection, target: Target, flags: Flags
) -> tuple[Selection, str]:
    """Return the selection with its pins' gaps filled in, and the target's platform. A dry run asks no target."""
    if flags.dry_run:
        platform = likely_platform(selection.toolchain, selection.pins, target.name)
        if not flags.locked:
            return selection, platform
    else:
        platform = target.platform(selection.toolchain, selection.pins)
    check_platform(selection.toolchain, target.name, platform)
    return gaps.record(workspace, selection, platform, flags, not target.is_here), platform


def plan(
    phase: str,
    workspace: Workspace,
    selection: Selection,
    target: Target,
    flags: Flags,
    command: Sequence[str] | DebugRequest = (),
) -> Planned:
    """Return the plan up to `phase`. `command` is the user's command or test, to start in place of the steps."""
    after_run.check_waivers(selection)
    failed = failures.recall(places.work(workspace.root, selection.name), target.name) if flags.rerun_failed else []
    if flags.rerun_failed and not failed:
        terminal.say("No test is known to have failed, so all of them run.")
    try:
        selection, platform = _with_complete_pins(workspace, selection, target, flags)
    except WinchainError:  # a mistake in the project would be there on any target, so that is named first
        platform = likely_platform(selection.toolchain, selection.pins, target.name)
        _check_work(planning.plan(selection, platform, phase, flags)[1], flags)
        raise
    steps, work = planning.plan(selection, platform, phase, flags, failed, command)
    _check_work(work, flags)
    notes = [*work.notes, *(str(note) for note in (work.unpinned, work.lacking) if note)]
    notes += [*gaps.in_pins(selection.pins, platform, not target.is_here).values(), *gaps.in_source(selection)]
    for note in notes:
        terminal.warn(note)
    return Planned(selection, steps, work, notes, bool(failed))


def _check_work(work: Work, flags: Flags) -> None:
    if flags.locked and work.unpinned:
        raise Refused(f"--locked was given, and {work.unpinned}.", "Add that, and run `winchain lock`.")
    if work.lacking and not flags.dry_run:
        raise work.lacking


def with_source_checked(planned: Planned, root: Path) -> Planned:
    """Run the checks that a local source allows before any download, and return the plan with the others, for the runner."""
    path = planned.selection.project.source.path
    if not path:
        return planned
    early = [check for check in planned.plan.checks if check.is_early]
    later = [check for check in planned.plan.checks if not check.is_early]
    for warning in preflight.verify(early, Shell({"source": places.users_folder(path, root).as_posix()})).values():
        terminal.warn(warning)
    return replace(planned, plan=replace(planned.plan, checks=later))


def attach(planned: Planned, root: Path, flags: Flags, subfolder: str = "") -> dict[str, Path]:
    """Install the recipe's own tools, and return their folders with those of the needed projects."""
    for helper in planned.work.helpers:
        tools.ensure(helper, flags.offline)
    return attaching.folders(planned.selection, root, planned.work.helpers, subfolder)
