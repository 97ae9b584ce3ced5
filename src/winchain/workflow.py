"""One run, from toolchains.toml to its report. `_run` and `_carry_out` show all its stages."""

import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from winchain import preparing, shared_wheels, targets, terminal
from winchain.checks import after_run, reproducing
from winchain.config import text
from winchain.error_handling import explained
from winchain.errors import Refused, WinchainError, suggest
from winchain.files.ledger import listed
from winchain.flags import Flags
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import PHASES, DebugRequest
from winchain.planned_run import PlannedRun
from winchain.preparing import Planned
from winchain.recipes import variants
from winchain.reports import compile_commands, display, failures
from winchain.reports.report import Report
from winchain.sources import attaching, holding, reads
from winchain.store import places, results
from winchain.store.results import Results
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
            workspace = Workspace.open(root)
            selection = variants.of(workspace, workspace.select(project), flags)
            name = selection.name
            return run_selection(phase, workspace, selection, flags, subfolder)
    except WinchainError as error:
        record_refusal(phase, name, flags, root, error, subfolder)
        raise


def run_selection(phase: str, workspace: Workspace, selection: Selection, flags: Flags, subfolder: str = "") -> Report:
    preparing.check_flags(phase, flags)
    selection = preparing.with_source(selection, flags.source)
    needed = _build_needs(workspace, selection, flags, subfolder)
    if phase != "configure" and not any(need.exit_code for need in needed):
        plain = _for_another_run(flags)
        wheel = shared_wheels.provide(
            workspace,
            selection,
            flags,
            subfolder,
            lambda cell: run_selection("build", workspace, cell, plain, subfolder),
        )
        if wheel:
            selection, needed = replace(selection, shares_wheel=True), [*needed, wheel]
    if not flags.reproduce or flags.dry_run:
        return _run(phase, workspace, selection, flags, subfolder, needed)
    flags = replace(flags, clean=True)
    first = _run(phase, workspace, selection, flags, subfolder, needed)
    if first.exit_code:
        return first
    with _open_target(workspace, selection, flags) as target:
        is_here = target.is_here
    with reproducing.elsewhere(selection, workspace.root, first, is_here) as twin:
        return reproducing.compared(first, _run(phase, workspace, twin, flags, subfolder, needed))


def _run(
    phase: str, workspace: Workspace, selection: Selection, flags: Flags, subfolder: str, needed: Sequence[Report]
) -> Report:
    """Plan one project's run, carry it out, and save its report. `needed` are the reports of the projects that it needs."""
    started, root = time.monotonic(), workspace.root
    with _open_target(workspace, selection, flags) as target:
        planned = preparing.with_source_checked(preparing.plan(phase, workspace, selection, target, flags), root)
        report = _before_running(phase, planned, target, flags, places.results(root, selection.name) / subfolder)
        if flags.dry_run:
            return replace(report, plan=planned.plan)
        with results.reserved(root, selection.name, subfolder) as kept, places.using_store():
            if needed and needed[-1].exit_code:
                report = _with_failed_need(report, needed[-1])
            else:
                kept.check(planned.plan.results)
                attached = preparing.attach(planned, root, flags, subfolder)
                report = _carry_out(PlannedRun(workspace, planned, target, flags, kept, attached), report, needed)
            report = replace(report, image=target.image, seconds=time.monotonic() - started)
            report.save(kept)
    return report


def _carry_out(run: PlannedRun, report: Report, needed: Sequence[Report]) -> Report:
    """Hold the source, note what the result will depend on, have the target run the plan, and check what it left."""
    selection, root, started = run.planned.selection, run.workspace.root, time.time()
    with run.held_source() as source:
        fingerprints = run.fingerprints(source, needed)
        job = run.job(source, needed)
        notes = [*report.notes, *source.notes, *_about_left_out(job, run.target)]
        places.prepare(run.kept.folder)
        with display.showing(job.plan.marks_own_lines) as shown:
            result = run.target.run(replace(job, write=shown.write))
            shown.end(result.steps)
    if run.target.is_here:
        compile_commands.publish(job.plan, job.scratch / "build", run.kept)
        fingerprints |= reads.fingerprints(result.reads, selection, root, started, source.history)
    report = replace(report, commit=source.commit, notes=notes, fingerprints=fingerprints).with_result(result)
    report = after_run.checked(report, result, selection, run.planned.plan, root, run.kept, run.flags)
    failures.remember(places.work(root, selection.name), report)
    return report


def _open_target(workspace: Workspace, selection: Selection, flags: Flags) -> AbstractContextManager[Target]:
    return closing(targets.open_target(flags.on or targets.default(selection), workspace))


def _before_running(phase: str, planned: Planned, target: Target, flags: Flags, folder: Path) -> Report:
    selection = planned.selection
    return Report(
        selection.name,
        phase,
        target.name,
        "planned",
        versions={name: pin.version for name, pin in selection.pins.items()},
        matrix=selection.project_name,
        cell=selection.versions,
        inputs=selection.fingerprint,
        filter=flags.filter,
        rerun_failed=planned.reruns_failed,
        notes=planned.notes,
        pins=selection.pins,
        folder=str(folder),
    )


def _about_left_out(job: Job, target: Target) -> list[str]:
    if not (job.upload and job.upload.left_out):
        return []
    note = (
        f"{target.name} builds without these files, which git ignores:{listed(Path(), job.upload.left_out)}\n"
        "To send one, name it in the project's `inputs`."
    )
    terminal.warn(note)
    return [note]


def _for_another_run(flags: Flags) -> Flags:
    """Return the flags without those that are only about the project that the user named."""
    return replace(flags, source=None, filter=None, require_tests=False, rerun_failed=False)


def _build_needs(workspace: Workspace, selection: Selection, flags: Flags, subfolder: str) -> list[Report]:
    """Build the projects that this one needs, in order, and return their reports."""
    flags = _for_another_run(flags)
    reports: dict[str, Report] = {}
    for need in selection.needs():
        verb = "would be" if flags.dry_run else "is"
        terminal.say(f"{selection.name} needs {need.project_name}, which {verb} built first.")
        if flags.dry_run:  # only for its mistakes, which do not depend on what it needs
            need = replace(need, needed={})
        report = _run("build", workspace, need, flags, subfolder, [reports[earlier.name] for earlier in need.needs()])
        reports[need.name] = report
        if report.exit_code:
            break
        if not flags.dry_run:
            copy = attaching.copy_of(need, workspace.root, subfolder)
            attaching.copy_result(need, workspace.root, _installed(report, selection), copy)
    return list(reports.values())


def _installed(need: Report, selection: Selection) -> Path:
    for paths in need.artifacts.values():
        for path in paths:
            if Path(need.folder, path).is_dir():
                return Path(need.folder, path)
    raise (selection.project.place / "needs").refuse(
        f"{need.matrix} installs nothing.", "A project that others need has to have install() rules."
    )


def _with_failed_need(report: Report, need: Report) -> Report:
    cause = f"{need.project}, which {report.project} needs, did not build. Its logs are in {need.folder}."
    reason = f"{cause}\n{need.reason}"
    return replace(report, status=need.status, reason=reason, findings=need.findings, first_error=need.first_error)


def record_refusal(
    phase: str, project: str, flags: Flags, root: Path | None, error: WinchainError, subfolder: str = ""
) -> None:
    """Replace an earlier run's report, which could pass for this one's, with the refusal.

    A run that is still going keeps its own.
    """
    with suppress(WinchainError), explained():
        root = text.find(root).parent
        if flags.dry_run or project not in (folder.name for folder in root.glob("dist/*")):
            return
        with results.reserved(root, project, subfolder) as kept:
            if kept.entries or places.is_marked(kept.folder):
                status = "refused" if isinstance(error, Refused) else "failed"
                reason = terminal.without_secrets(str(error))
                Report(project, phase, flags.on or "", status, reason, folder=str(kept.folder)).save(kept)


def shell(workspace: Workspace, selection: Selection, flags: Flags, command: Sequence[str] | DebugRequest = ()) -> int:
    """Open a prompt, run the command, or debug the test. It builds nothing. Standard output is the command's alone."""
    root, screen = workspace.root, sys.stdout.buffer
    selection = preparing.with_source(variants.of(workspace, selection, flags), flags.source)

    def write(block: bytes) -> None:
        screen.write(block)
        screen.flush()

    with redirect_stdout(sys.stderr), _open_target(workspace, selection, flags) as target:
        phase = "test" if isinstance(command, DebugRequest) else "configure"
        planned = preparing.plan(phase, workspace, selection, target, flags, command)
        with (
            places.using_work(root),
            places.using_store(),
            holding.held(planned.selection, root, flags) as source,
        ):
            kept, attached = Results(places.results(root, selection.name)), preparing.attach(planned, root, flags)
            job = replace(PlannedRun(workspace, planned, target, flags, kept, attached).job(source), write=write)
            return target.command(job) if command else target.shell(job)
