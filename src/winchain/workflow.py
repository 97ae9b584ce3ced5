"""One run, from toolchains.toml to its report."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from winchain import targets, words
from winchain.checks import aftermath
from winchain.components import COMPONENTS, toolchain
from winchain.config import text
from winchain.config.model import Source, Toolchain
from winchain.config.pins import Pin
from winchain.edge import explained
from winchain.errors import Refused, WinchainError, suggest
from winchain.flags import Flags
from winchain.lock import attaching, gaps, sourcing
from winchain.lock.inputs import Inputs
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import planning, variants
from winchain.recipes.recipe import Work
from winchain.reports import failures
from winchain.reports.report import Report
from winchain.runner import machine
from winchain.runner.plan import PHASES, Plan
from winchain.store import places, results, tools
from winchain.store.checkouts import Writes
from winchain.targets.target import Job, Target


def run(phase: str, project: str, flags: Flags | None = None, *, root: Path | None = None) -> Report:
    """Configure, build or test a project or a matrix cell, with whatever comes before that.

    A build that fails gives a report that says so. A request that cannot start raises `WinchainError`.
    """
    return run_named(phase, project, flags or Flags(), root)


def run_named(phase: str, project: str, flags: Flags, root: Path | None, subfolder: str = "") -> Report:
    name = "" if flags.set or flags.toolchain else project  # a variant's is not known yet
    try:
        with explained():
            if phase not in PHASES:
                raise Refused(f'There is no phase "{phase}".', suggest(phase, PHASES))
            workspace = Workspace.open(root, only_for=None if flags.toolchain else project)
            selection = variants.of(workspace, workspace.select(project), flags)
            name = selection.name
            return run_selection(phase, workspace, selection, flags, subfolder)
    except WinchainError as error:
        record_refusal(phase, name, flags, root, error, subfolder)
        raise


def record_refusal(
    phase: str, project: str, flags: Flags, root: Path | None, error: WinchainError, subfolder: str = ""
) -> None:
    """In place of an earlier run's report, which could pass for this one's. A run that is going keeps its own."""
    with suppress(WinchainError), explained():
        root = text.find(root).parent
        if flags.dry_run or project not in (folder.name for folder in root.glob("dist/*")):
            return
        with results.reserved(root, project, subfolder) as kept:
            if kept.entries or places.is_marked(kept.folder):
                status = "refused" if isinstance(error, Refused) else "failed"
                reason = words.without_secrets(str(error))
                Report(project, phase, flags.on or "", status, reason, folder=str(kept.folder)).save()


def with_source(selection: Selection, folder: str | Path | None) -> Selection:
    if folder is None:
        return selection
    if not Path(folder).is_dir():
        raise Refused(f"--source {folder} is not a folder.", "Correct the path.")
    source = Source(selection.project.source.place, path=str(Path(folder).resolve()))
    return replace(selection, project=replace(selection.project, source=source, patches=()), source=None)


def likely_platform(wanted: Toolchain, pins: Mapping[str, Pin], on: str) -> str:
    """For a plan that is made without asking the target."""
    platforms = toolchain.platforms(wanted)
    elsewhere = "linux-64" if "linux" in pins else platforms[-1]  # Windows sorts last
    likely = {"local": machine.platform(), "wine": "win-64"}.get(on, elsewhere)
    return likely if likely in platforms else platforms[-1]


def check_platform(wanted: Toolchain, on: str, platform: str) -> None:
    if platform not in (platforms := toolchain.platforms(wanted)):
        fix = "Use --on docker or --on HOST. `build --dry-run` shows the plan on any machine."
        if toolchain.runs_under_wine(wanted):
            fix = "Use --on wine, --on docker or --on HOST."
        elif "msvc" in wanted.wants and platform == machine.platform() == "linux-64":
            fix = 'To build here, add wine = "10.*" to it and run `invoke lock`. Or use --on docker or --on HOST.'
        elif not any(COMPONENTS[name].windows_only for name in wanted.wants) and not platform.startswith("osx"):
            fix = f'Add "{platform}" to its platforms, and run `invoke lock`.'
        raise Refused(f"Toolchain {wanted.name} runs on {', '.join(platforms)}, and {on} is {platform}.", fix)


def _settled(workspace: Workspace, selection: Selection, target: Target, flags: Flags) -> tuple[Selection, str]:
    """The pins with their gaps recorded, and the target's platform. A dry run asks no target."""
    if flags.dry_run:
        platform = likely_platform(selection.toolchain, selection.pins, target.name)
        if not flags.locked:
            return selection, platform
    else:
        platform = target.platform(selection.toolchain, selection.pins)
    check_platform(selection.toolchain, target.name, platform)
    return gaps.record(workspace, selection, platform, flags.locked, flags.offline, not target.is_here), platform


def _plan(
    selection: Selection, platform: str, phase: str, flags: Flags, failed: Sequence[str] = ()
) -> tuple[Plan, Work]:
    plan, work = planning.plan(selection, platform, phase, flags, failed)
    if flags.locked and work.unpinned:
        raise Refused(f"--locked was given, and {work.unpinned}.", "Add that, and run `invoke lock`.")
    if work.lacking and not flags.dry_run:
        raise work.lacking
    return replace(plan, fold=os.environ.get("GITHUB_ACTIONS") == "true"), work


def _prepare(
    phase: str, workspace: Workspace, selection: Selection, target: Target, flags: Flags, failed: Sequence[str] = ()
) -> tuple[Selection, Plan, Work, list[str]]:
    """The selection as it will run, its plan, and the notes for the user."""
    if flags.jobs is not None and flags.jobs < 1:
        raise Refused(f"--jobs {flags.jobs} is too few.", "Give 1 or more.")
    if flags.require_tests and phase != "test":
        raise Refused(f"{phase} runs no tests, so --require-tests would always fail.", "Use it with test.")
    if flags.rerun_failed and (phase != "test" or flags.filter):
        raise Refused("--rerun-failed chooses the tests that run.", "Use it with test, and without --filter.")
    if flags.source and selection.project.patches:
        words.warn("The project's patches are not applied to --source, which is yours.")
    selection = with_source(selection, flags.source)
    aftermath.check_waivers(selection)
    try:
        selection, platform = _settled(workspace, selection, target, flags)
    except WinchainError:  # a mistake in the project would be there on any target, so that is named first
        _plan(selection, likely_platform(selection.toolchain, selection.pins, target.name), phase, flags)
        raise
    plan, work = _plan(selection, platform, phase, flags, failed)
    notes = [*work.notes, *(str(note) for note in (work.unpinned, work.lacking) if note)]
    notes += [*gaps.in_pins(selection.pins, platform, not target.is_here).values(), *gaps.in_source(selection)]
    for note in notes:
        words.warn(note)
    return selection, plan, work, notes


def _target(workspace: Workspace, selection: Selection, flags: Flags) -> closing[Target]:
    return closing(targets.open_target(flags.on or targets.default(selection), workspace))


def _build_needs(workspace: Workspace, selection: Selection, flags: Flags, subfolder: str) -> list[Report]:
    """In order. Flags that are about the project itself do not reach them."""
    flags = replace(flags, source=None, filter=None, require_tests=False, rerun_failed=False)
    reports: dict[str, Report] = {}
    for need in selection.needs():
        words.say(
            f"{selection.name} needs {need.project_name}, which {'would be' if flags.dry_run else 'is'} built first."
        )
        with _target(workspace, need, flags) as target:
            earlier = [reports[it.name] for it in need.needs()]
            reports[need.name] = report = _run_on(target, "build", workspace, need, flags, subfolder, earlier)
        if report.exit_code:
            break
    return list(reports.values())


def run_selection(phase: str, workspace: Workspace, selection: Selection, flags: Flags, subfolder: str = "") -> Report:
    needed = _build_needs(workspace, selection, flags, subfolder)
    with _target(workspace, selection, flags) as target:
        return _run_on(target, phase, workspace, selection, flags, subfolder, needed)


def _attach(selection: Selection, root: Path, work: Work, needed: Sequence[Report], offline: bool) -> dict[str, Path]:
    attached = attaching.folders(selection, root, work.helpers)
    for helper in work.helpers:
        tools.ensure(helper, offline)
    for need, report in zip(selection.needs(), needed, strict=False):
        made = (Path(report.folder, path) for paths in report.artifacts.values() for path in paths)
        if not (result := next(filter(Path.is_dir, made), None)):
            raise (selection.project.place / "needs").refuse(
                f"{need.project_name} installs nothing.", "A project that others need has to have install() rules."
            )
        attaching.copy_result(need, root, result, attached[attaching.placeholder(need)])
    return attached


def _with_failed_need(report: Report, need: Report) -> Report:
    reason = (
        f"{need.project}, which {report.project} needs, did not build. Its logs are in {need.folder}.\n{need.reason}"
    )
    return replace(report, status=need.status, reason=reason, findings=need.findings, first_error=need.first_error)


def _carried_out(report: Report, job: Job, target: Target, work: Work, needed: Sequence[Report]) -> Report:
    selection, root, kept, flags = job.selection, job.workspace.root, job.results, job.flags
    kept.check(job.plan.results)
    attached = _attach(selection, root, work, needed, flags.offline)
    writes: Writes = "nothing" if not target.is_here else "anything" if work.patches_itself else "new files"
    with sourcing.held(selection, root, flags, writes, target.clones, work.needs_tags) as source:
        fingerprints = Inputs(selection, root, source.state).fingerprints(portable=bool(selection.versions))
        fingerprints |= {f"{it.matrix}: {part}": value for it in needed for part, value in it.fingerprints.items()}
        report = replace(report, commit=source.commit, notes=[*report.notes, *source.notes], fingerprints=fingerprints)
        plan = source.applied_to(job.plan, target.is_here, [it.sha256 for it in needed])
        places.prepare(kept.folder)
        result = target.run(replace(job, plan=plan, source=source.folder, attached=attached))
    report = aftermath.concluded(report.with_result(result), plan.artifacts, kept)
    failures.remember(job.scratch, report)
    debug = "Debug" in (selection.project.options.get("build-type"), result.build_type)
    memo = job.scratch / f"audit-on-{target.name}.json"
    report = aftermath.audited(report, selection, debug, result.supplied, memo)
    if flags.require_tests and report.status == "skipped":
        return replace(report, status="failed", reason=f"{report.reason}\n--require-tests was given.")
    return report


def _run_on(
    target: Target,
    phase: str,
    workspace: Workspace,
    selection: Selection,
    flags: Flags,
    subfolder: str,
    needed: Sequence[Report],
) -> Report:
    started, root = time.monotonic(), workspace.root
    failed = failures.recall(places.work(root, selection.name), target.name) if flags.rerun_failed else []
    selection, plan, work, notes = _prepare(phase, workspace, selection, target, flags, failed)
    if flags.rerun_failed and not failed:
        words.say("No test is known to have failed, so all of them run.")
    report = Report(
        selection.name,
        phase,
        target.name,
        "planned",
        versions={name: pin.version for name, pin in selection.pins.items()},
        matrix=selection.project_name,
        cell=selection.versions,
        inputs=selection.fingerprint,
        filter=flags.filter,
        rerun_failed=bool(failed),
        notes=notes,
        pins=selection.pins,
        folder=str(places.results(root, selection.name) / subfolder),
    )
    if flags.dry_run:
        return replace(report, plan=plan)
    with results.reserved(root, selection.name, subfolder) as kept, places.using_store():
        if needed and needed[-1].exit_code:
            report = _with_failed_need(report, needed[-1])
        else:
            job = Job(workspace, selection, plan, None, kept, flags, work.reads_git)
            report = _carried_out(report, job, target, work, needed)
        report = replace(report, image=target.image, seconds=time.monotonic() - started)
        report.save()
    return report


def shell(workspace: Workspace, selection: Selection, flags: Flags, command: Sequence[str] = ()) -> int:
    """A prompt, or the command. It builds nothing. Standard output is the command's alone."""
    root, screen = workspace.root, sys.stdout.buffer
    selection = variants.of(workspace, selection, flags)

    def write(block: bytes) -> None:
        screen.write(block)
        screen.flush()

    with redirect_stdout(sys.stderr), _target(workspace, selection, flags) as target:
        selection, plan, work, _ = _prepare("configure", workspace, selection, target, flags)
        with places.using_work(root), places.using_store(), sourcing.held(selection, root, flags, "nothing") as source:
            kept, plan = results.Results(places.results(root, selection.name)), replace(plan, command=command)
            attached = _attach(selection, root, work, (), flags.offline)
            job = Job(workspace, selection, plan, source.folder, kept, flags, work.reads_git, attached, write)
            return target.command(job) if command else target.shell(job)
