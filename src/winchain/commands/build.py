"""configure, build and test."""

import sys
from pathlib import Path

from winchain import console, workflow
from winchain.commands import Outcome
from winchain.flags import Flags
from winchain.reports import summary
from winchain.reports.report import Report
from winchain.words import say, without_secrets


def show(report: Report) -> None:
    say(summary.dry_run(report) if report.plan else summary.summary(report))
    if report.reason:
        print(
            f"{'error' if report.exit_code else 'skipped'}: {without_secrets(report.reason)}", file=sys.stderr
        )
    if report.exit_code:
        causes = (f"{it['text']}\n{it['explanation']}\n{it['fix']}" for it in report.findings[:1])
        console.annotate(f"{report.phase} {report.project}", "\n".join([report.reason, *causes]))


def run(phase: str, project: str, flags: Flags, root: Path | None = None) -> Outcome:
    report = workflow.run(phase, project, flags, root=root)
    show(report)
    return report, report.exit_code
