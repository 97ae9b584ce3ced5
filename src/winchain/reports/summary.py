"""A run, or a plan, as text for a terminal."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from winchain.agent.crashes import text
from winchain.plan import Plan
from winchain.reports.report import Report
from winchain.terminal import duration, table

_MOST_FRAMES = 12


def _near(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def summary(report: Report) -> str:
    folder = Path(report.folder)
    rows = [("versions", ", ".join(f"{name} {version}" for name, version in report.versions.items()))]
    rows += [("image", report.image)] if report.image else []
    rows += [("drift", difference) for difference in report.drift]
    for step in report.steps:
        took = duration(step.seconds) if step.log else ""
        status: str = "" if step.status == "passed" else step.status
        if step.reason and step.status != "failed":
            status = f"{status or 'some skipped'}: {step.reason}"
        log = _near(folder / step.log) if step.log and step.status == "failed" else ""
        rows.append((step.name, "  ".join(filter(None, (took, status, log)))))
    tests = report.tests
    if tests:
        rows.append(("tests", f"{tests.passed} passed, {tests.failed} failed, {tests.skipped} skipped"))
    rows += [("emulator", f"{report.emulator}, which is not Windows")] if report.emulator else []
    total = sum(report.cache.values())
    if total:
        hits = report.cache.get("hits", 0)
        rows.append(("sccache", f"{hits} of {total} compilations from the cache ({hits / total:.0%})"))
    if report.audit is not None:
        problems = [finding for finding in report.audit if finding["severity"] != "info"]  # report.json has all
        rows += [("audit", f"{finding['severity']} {finding['rule']}: {finding['message']}") for finding in problems]
        rows += [] if problems else [("audit", "no problems")]
    for crash in (crash for step in report.steps for crash in step.crashes):
        rows += [("" if number else "crash", line) for number, line in enumerate(text.lines(crash, _MOST_FRAMES))]
    for finding in report.findings[:1]:
        label = "cause" if finding.get("sure", True) else "likely cause"
        rows += [(label, f"{finding['cause']}: {finding['explanation']}"), ("", finding["line"])]
        rows += [("" if number else "fix", line) for number, line in enumerate(finding["fix"].splitlines())]
    rows += [("first error", report.first_error)] if report.first_error and not report.findings else []
    rows += [("artifact", _near(folder / path)) for paths in report.artifacts.values() for path in paths]
    rows.append(("report", _near(folder / "report.json")))
    head = f"{report.phase} {report.project} on {report.on}: {report.status} in {duration(report.seconds)}"
    return f"\n{head}\n{table(rows, '  ')}"


def _plan_lines(plan: Plan) -> Iterator[str]:
    setup = plan.environment
    if setup.msvc:
        yield f"activate: vcvarsall.bat {setup.msvc.arch} {setup.msvc.sdk} -vcvars_ver={setup.msvc.toolset}"
    yield from (f"activate: {script}" for script in setup.scripts)
    yield "environment:"
    for name in {**setup.base_paths, **setup.paths}:
        yield f"  {name} starts with {';'.join([*setup.paths.get(name, ()), *setup.base_paths.get(name, ())])}"
    yield from (f"  {name}={value}" for name, value in {**setup.base_env, **setup.env}.items())
    yield from (f"  {pattern} is passed on from the caller" for pattern in setup.pass_env)
    yield "checks:"
    yield from (f"  {probe.component} is {probe.expect}" for probe in setup.probes)
    yield from (f"  {check.kind} {check.path} {check.limit or ''}".rstrip() for check in plan.checks)
    for step in (*(step for chain in plan.proofs.values() for step in chain), *plan.steps):
        yield f"{step.phase}: {step.name}" + (f" (skipped: {step.skip})" if step.skip else "")
        if "wine" in step.requires:
            yield "  under Wine, and skipped without it"
        yield from (f"  remove {path}" for path in step.remove)
        yield from (f"  {name}={value}" for name, value in step.env.items())
        if step.argv:
            yield f"  in {step.cwd}"
            yield "  $ " + " ".join(shlex.quote(word) if set(word) & set(" \"'") else word for word in step.argv)
        yield from (f"  copy {pattern} to {folder}" for pattern, folder in step.copy.items())


def dry_run(report: Report) -> str:
    versions = ", ".join(f"{name} {pin.label}" for name, pin in report.pins.items())
    return "\n".join(
        [
            f"Plan to {report.phase} {report.project} on {report.on}",
            f"versions: {versions}",
            *_plan_lines(report.plan),
        ]
    )
