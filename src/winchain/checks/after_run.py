"""Audits what a run has built, and diagnoses what failed.

Both load late: pefile and re2 are slow to load, and a build with nothing to do needs neither.
"""

import glob
import re
import sys
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from winchain import __version__
from winchain.checks import stable_abi
from winchain.config.pins import digest
from winchain.files.disk import read_state, write_json
from winchain.files.ledger import Ledger
from winchain.flags import Flags, tests_required
from winchain.lock.workspace import Selection
from winchain.plan import RESULT_WAIVERS, STABLE_ABI, Lookup, Plan, Result, StepResult
from winchain.recipes import mingw_limits
from winchain.reports.report import NO_TESTS_FIX, Report, find_artifacts, hash_artifacts
from winchain.sources import reads
from winchain.store import places


def check_waivers(selection: Selection) -> None:
    if _audit_waivers(selection):
        from winchain.checks.audit import lock

        lock.check_waivers(_audit_waivers(selection))


def _audit_waivers(selection: Selection) -> list[str]:
    return [name for name in selection.project.waive if name not in RESULT_WAIVERS]


def checked(
    report: Report, result: Result, selection: Selection, plan: Plan, root: Path, kept: Ledger, flags: Flags
) -> Report:
    bundled = {f"bundled {name}": glob.escape(name) for name in result.bundled}
    limit = _mingw_limit_behind(report, selection, root)
    report = with_artifacts_and_diagnosis(report, {**plan.artifacts, **bundled}, kept, result.lookups, limit)
    report = replace(report, shipped=_shipped(report, result.supplied))
    debug = "Debug" in (selection.project.options.get("build-type"), result.build_type)
    report = _audited(
        report, selection, debug, result.supplied, places.work(root, selection.name) / f"audit-on-{report.on}.json"
    )
    if STABLE_ABI not in selection.project.waive:
        report = stable_abi.checked(report, places.work(root, selection.name) / "stable-abi.json")
    undeclared = reads.undeclared(result.reads, selection, root)
    if undeclared and report.status in ("passed", "skipped"):
        reason = (
            f'The build read {undeclared}, which is not among the project\'s `inputs`.\nAdd "{undeclared}" to them.'
        )
        return replace(report, status="failed", reason=reason)
    required = tests_required(flags, selection.project.require_tests)
    if required and report.status == "skipped":
        return replace(report, reason=f"{report.reason}\n{NO_TESTS_FIX}")
    return replace(report, tests_required=required)


def _shipped(report: Report, supplied: Mapping[str, str]) -> dict[str, str]:
    """Return the toolchain's libraries that the result holds.

    In a wheel, their names may have a hash before the suffix.
    """
    paths = list(report.sha256)
    for wheel in (Path(report.folder, name) for name in report.sha256 if name.endswith(".whl")):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
            paths += archive.namelist()
    names = {re.sub(r"-[0-9a-f]{8,32}(?=\.(dll|so))", "", path.rpartition("/")[2].lower()) for path in paths}
    return {name: supplied[name] for name in sorted(names & supplied.keys())}


def _audited(report: Report, selection: Selection, debug: bool, supplied: Mapping[str, str], memo: Path) -> Report:
    """Return the report with the audit's findings.

    An error fails the run but keeps its artifacts. `memo` spares a second audit.
    """
    names = [name for name in report.sha256 if name.lower().endswith((".dll", ".exe", ".pyd", ".whl"))]
    if not any(not name.endswith(".whl") or "-win" in name for name in names):
        return report
    waivers = _audit_waivers(selection)
    key = digest(
        __version__,
        report.sha256,
        report.pins,
        report.found,
        report.drift,
        report.made,
        waivers,
        debug,
        supplied,
        length=32,
    )
    known = read_state(memo)
    if known.get("key") != key:
        from winchain.checks.audit import binaries, lock, rules

        cl = report.found.get("cl")
        build = int(cl.split(".")[2]) if cl else None
        expected = replace(
            lock.expected_of(selection, debug), compiler_build=build, made=report.made, supplied=supplied
        )
        found = [binary for name in names for binary in binaries.find(Path(report.folder, name), name)]
        findings = rules.judge(found, expected, [*waivers, "toolchain-drift"] if report.drift else list(waivers))
        write_json(memo, known := {"key": key, "findings": list(map(vars, findings))})
    report = replace(report, audit=known["findings"])
    errors = dict.fromkeys(finding["rule"] for finding in known["findings"] if finding["severity"] == "error")
    if not errors or report.exit_code:
        return report
    fix = f'To accept that, add to the project: waive = {{ {next(iter(errors))} = "your reason" }}'
    return replace(report, status="failed", reason=f"The audit found {', '.join(errors)}.\n{fix}")


def _mingw_limit_behind(report: Report, selection: Selection, root: Path) -> str:
    """Return the limit of MinGW that explains why a Windows wheel failed to build from Linux, or nothing."""
    project, has_failed = (
        selection.project,
        any(step.name == "wheel" and step.status == "failed" for step in report.steps),
    )
    is_cross = "gcc" in selection.pins and selection.toolchain.target == "windows" and sys.platform != "win32"
    if not (has_failed and is_cross and project.recipe == "wheel" and project.source.path):
        return ""
    limit = mingw_limits.first_met(places.users_folder(project.source.path, root) / project.options.get("subdir", ""))
    return limit.why if limit else ""


def with_artifacts_and_diagnosis(
    report: Report, patterns: Mapping[str, str], kept: Ledger, lookups: Sequence[Lookup] = (), limit: str = ""
) -> Report:
    """Return the report with its artifacts, and with the diagnosis of any step that failed."""
    built = [step for step in report.steps if step.phase == "build"]
    if built and all(step.status != "failed" for step in built) and report.status in ("passed", "skipped", "failed"):
        report = replace(report, artifacts=find_artifacts(kept.folder, patterns), sha256=hash_artifacts(kept, patterns))
    # A stack says more than any guess from the log could.
    unexplained = [step for step in report.steps if not any(crash.threads for crash in step.crashes)]
    failed = [(step, kept.folder / step.log) for step in unexplained if step.status == "failed" and step.log]
    if not failed:
        return report
    from winchain.checks.diagnose import own_run
    from winchain.checks.diagnose.scan import scan_file

    known = own_run.RunKnowledge(lookups, "cl" in report.found, limit)
    diagnoses = [scan_file(log, _crash(step)) for step, log in failed if log.is_file()]
    return replace(
        report,
        findings=[
            vars(finding) for diagnosis in diagnoses if (finding := own_run.with_run_knowledge(diagnosis, known))
        ],
        first_error=next((diagnosis.first_error.line for diagnosis in diagnoses if diagnosis.first_error), None),
    )


def _crash(step: StepResult) -> str:
    """Return a line that describes a crash, for diagnose. A program that Windows ends prints nothing itself."""
    is_status = step.exit_code and step.exit_code & 0xFFFFFFFF >= 0xC0000000 and step.exit_code not in range(-255, 0)
    return f"error: step {step.name} {step.reason}" if is_status else ""
