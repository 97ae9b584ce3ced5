"""One run, from toolchains.toml to its report."""

import os
import time
from dataclasses import replace
from pathlib import Path

from winchain import targets, words
from winchain.components import toolchain
from winchain.config.model import Source
from winchain.errors import Refused, suggest
from winchain.flags import Flags
from winchain.lock import gaps
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import planning
from winchain.reports.report import Report, find_artifacts, hash_artifacts
from winchain.runner import machine
from winchain.runner.files import write_json
from winchain.runner.plan import PHASES
from winchain.store import places, sources
from winchain.targets.target import Job


def run(phase: str, project: str, flags: Flags | None = None, *, root: Path | None = None) -> Report:
    """Configure, build or test a project or a matrix cell, with whatever comes before that.

    A build that fails gives a report that says so. A request that cannot start raises `WinchainError`.
    """
    if phase not in PHASES:
        raise Refused(f'There is no phase "{phase}".', suggest(phase, PHASES))
    workspace = Workspace.open(root)
    return run_selection(phase, workspace, workspace.select(project), flags or Flags())


def with_source(selection: Selection, folder: str | Path | None) -> Selection:
    if folder is None:
        return selection
    if not Path(folder).is_dir():
        raise Refused(f"--source {folder} is not a folder.", "Correct the path.")
    source = Source(selection.project.source.place, path=str(Path(folder).resolve()))
    return replace(selection, project=replace(selection.project, source=source), source=None)


def likely_platform(selection: Selection) -> str:
    """For a plan that is made without asking the target."""
    platforms = toolchain.platforms(selection.toolchain)
    return machine.platform() if machine.platform() in platforms else platforms[0]


def check_platform(selection: Selection, on: str, platform: str) -> None:
    if platform not in (platforms := toolchain.platforms(selection.toolchain)):
        portable = "vs" not in selection.pins and "windows" not in selection.pins
        raise Refused(
            f"Toolchain {selection.toolchain.name} runs on {', '.join(platforms)}, and {on} is {platform}.",
            f'Add "{platform}" to its platforms, and run `invoke lock`.'
            if portable and not platform.startswith("osx")
            else "Build with --on docker or --on HOST. --dry-run shows the plan on any machine.",
        )


def run_selection(phase: str, workspace: Workspace, selection: Selection, flags: Flags) -> Report:
    started, root = time.monotonic(), workspace.root
    if flags.jobs is not None and flags.jobs < 1:
        raise Refused(f"--jobs {flags.jobs} is too few.", "Give 1 or more.")
    selection = with_source(selection, flags.source)
    on = flags.on or targets.default(selection)
    target = targets.open_target(on, workspace, selection)
    platform = likely_platform(selection)
    if not flags.dry_run:
        check_platform(selection, on, platform := target.platform())
    plan, work = planning.plan(selection, root, platform, phase, flags.filter)
    if flags.locked and work.unpinned:
        raise Refused(f"--locked was given, and {work.unpinned}.", "Add that, and run `invoke lock`.")
    notes = [*work.notes, *filter(None, [work.unpinned])]
    if flags.dry_run and not flags.locked:
        notes += [*gaps.in_pins(selection.pins, platform).values(), *gaps.in_source(selection)]
    elif (recorded := gaps.record(workspace, selection, platform, flags.locked, flags.offline)) != selection:
        plan, work = planning.plan(selection := recorded, root, platform, phase, flags.filter)
    for note in notes:
        words.warn(note)
    out = root / "dist" / selection.name
    versions = {name: pin.version for name, pin in selection.pins.items()}
    report = Report(selection.name, phase, on, "planned", versions=versions, notes=notes, pins=selection.pins)
    report.folder = str(out)
    fold = os.environ.get("GITHUB_ACTIONS") == "true"
    plan = replace(plan, jobs=flags.jobs, clean=flags.clean, allow_drift=flags.allow_drift, fold=fold)
    if flags.dry_run:
        return replace(report, plan=plan)

    scratch = places.work(root, selection.name)
    places.prepare(scratch.parent)
    report.commit = selection.source.commit if selection.source else None
    source = None
    if not (target.clones and report.commit):
        source = sources.fetch(selection.project.source, selection.source, root, scratch, flags.offline)
        report.commit = sources.commit_of(source) if selection.project.source.path else report.commit
    if any(step.rerun == "on-edit" for step in plan.steps):
        edits = (
            sources.state(source, root)
            if source and selection.project.source.path
            else repr(selection.source)
        )
        plan = replace(plan, source_state=edits)
    places.prepare(out)
    (out / "report.json").unlink(missing_ok=True)
    report.take(target.run(Job(workspace, selection, plan, source, out, flags.offline)))
    report.image = target.image
    built = [step for step in report.steps if step.phase == "build"]
    if built and all(step.status != "failed" for step in built) and report.status != "cancelled":
        report.artifacts = find_artifacts(out, plan.artifacts)
        report.sha256 = hash_artifacts(out, report.artifacts, scratch / "artifacts.json")
    report.seconds = time.monotonic() - started
    places.prepare(out)
    write_json(out / "report.json", report)
    return report
