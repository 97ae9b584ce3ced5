"""The command jobs, which lists, attaches to and cancels the builds on hosts."""

import time
from contextlib import closing
from dataclasses import replace
from typing import Any

from winchain import proving, targets, terminal
from winchain.checks import after_run
from winchain.cli import Outcome, build
from winchain.errors import Refused, WinchainError, suggest
from winchain.files.ledger import PrivateLedger
from winchain.lock.workspace import Workspace
from winchain.reports import display
from winchain.reports.report import Report
from winchain.store import places, results
from winchain.targets.remote.target import Remote

_FIELDS = ("id", "project", "state", "started", "owner")


def jobs(on: str | None = None, attach: str | None = None, cancel: str | None = None) -> Outcome:
    workspace = Workspace.open()
    hosts = {name: host for name, host in workspace.config.hosts.items() if not host.docker}
    names = targets.listed(on) if on else list(hosts)
    if not names or any(not targets.host(name, workspace) or name not in hosts for name in names):
        raise Refused("Jobs run on WinRM and SSH hosts.", suggest(on or "", hosts))
    listed: list[dict[str, Any]] = []
    code = 0
    for name in names:
        with closing(Remote(name, hosts[name], workspace.root)) as target:
            try:
                found = target.ask("jobs")
            except WinchainError as error:
                if len(names) == 1:
                    raise
                terminal.warn(str(error))
                found, code = [], 1
            for job in (job for job in found if job["id"] in (attach, cancel)):
                return _attach(workspace, target, job) if attach else _cancel(target, job)
        listed += [{"host": name} | {key: job[key] for key in _FIELDS} for job in found]
    wanted = attach or cancel
    if wanted:
        raise Refused(f'There is no job "{wanted}".', suggest(wanted, [job["id"] for job in listed]))
    shown = (job | {"started": time.strftime("%F %R", time.localtime(job["started"]))} for job in listed)
    rows = [list(job.values()) for job in shown]
    terminal.say(terminal.table([("host", "job", *_FIELDS[1:]), *rows]) if rows else "No jobs.")
    return {"jobs": listed}, code


def _cancel(target: Remote, job: dict[str, Any]) -> Outcome:
    if job["owner"].partition(" as ")[0] != target.owner.partition(" as ")[0]:
        raise Refused(f"Job {job['id']} belongs to {job['owner']}.", "Ask them to cancel it.")
    if job["state"] != "running":
        raise Refused(f"Job {job['id']} is not running: it is {job['state']}.", "There is nothing to cancel.")
    target.cancel(job["id"])
    return {"cancelled": job["id"]}, 0


def _attach(workspace: Workspace, target: Remote, job: dict[str, Any]) -> Outcome:
    """Follow a job and fetch its results. Ctrl-C only detaches from it."""
    name, proofs = job["project"], [proving.PREFIX + each for each in workspace.config.toolchains]
    known = (*workspace.config.projects, *workspace.cell_names(), "provision", *proofs)
    if not any(f"{name}.".startswith(f"{project}.") for project in known):  # a variant's name goes on after a dot
        raise Refused(
            f"Job {job['id']} builds {name}, which is not in this toolchains.toml.", "Attach from its folder."
        )
    scratch = places.work(workspace.root, name) / f"on-{target.name}"
    if job["phase"] == "run":  # a command leaves no results
        ended = target.attach(job["id"], scratch, PrivateLedger(scratch), with_files=False)
        code = next((step.exit_code or 0 for step in ended.steps), 1)
        return {"exit_code": code}, code
    with results.reserved(workspace.root, name) as kept:
        places.prepare(kept.folder)
        report = Report(name, job["phase"], target.name, "", folder=str(kept.folder))
        with display.showing(quiet=False) as shown:
            result = target.attach(job["id"], scratch, kept, shown.write)
        report = after_run.with_artifacts_and_diagnosis(report.with_result(result), job["artifacts"], kept)
        (scratch / f"{name}.pending").unlink(missing_ok=True)
        report = replace(report, versions=report.found, seconds=sum(step.seconds for step in report.steps))
        report.save()
    build.show(report)
    return report, report.exit_code
