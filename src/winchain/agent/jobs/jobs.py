"""Starts, lists and follows jobs, which are runs that outlive the connection that started them.

A job is a folder. Its worker holds a lock while it lives, so a job with no result and no lock was lost.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from winchain.agent.jobs import session, transfer
from winchain.agent.jobs.received import CHANGED, Received
from winchain.agent.runner import environment
from winchain.errors import Refusal
from winchain.files.disk import read_state, remove, write_json
from winchain.files.locks import exclusive
from winchain.plan import Plan, Result

KEEP_DAYS = 14
BUSY = "Another job is using this build folder.\n`winchain jobs` lists, attaches to and cancels jobs."
# A process that WMI starts is outside WinRM's job object, which ends with the shell. It gets the command
# and this environment through variables, so that neither is on a command line.
_WMI = (
    "$s = New-CimInstance -ClassName Win32_ProcessStartup -ClientOnly -Property @{ ShowWindow = [uint16]0;"
    " CreateFlags = [uint32]0x01000400;"  # CREATE_BREAKAWAY_FROM_JOB, out of WMI's own, and a Unicode environment
    " EnvironmentVariables = [string[]](Get-ChildItem env: | ForEach-Object { $_.Name + '=' + $_.Value }) };"
    " exit (Invoke-CimMethod -ClassName Win32_Process -MethodName Create -Arguments @{"
    " CommandLine = $env:WINCHAIN_WORKER; ProcessStartupInformation = $s }).ReturnValue"
)


def state(job: Path) -> str:
    if not (job / "started").exists():
        return "waiting" if job.is_dir() else "unknown"
    try:
        with exclusive(job / "alive.lock", "running"):
            return str(read_state(job / "result.json").get("status", "lost"))
    except Refusal:
        return str(read_state(job / "result.json").get("status", "running"))


def listing(root: Path) -> list[dict[str, Any]]:
    found = [read_state(path) | {"state": state(path.parent)} for path in root.glob("jobs/*/job.json")]
    return sorted(found, key=lambda job: job["started"])


def start(root: Path, facts: Mapping[str, Any], plan: object, variables: Mapping[str, str]) -> None:
    """Start a job's worker. A repeated request is harmless, because a second worker finds the job started and exits."""
    job = root / "jobs" / facts["id"]
    if not (job / "started").exists():
        write_json(job / "plan.json", plan)
        write_json(job / "job.json", {**facts, "started": time.time()})
        _detach([sys.executable, "-I", str(root / Path(sys.argv[0]).name), "work", facts["id"]], variables)
    deadline = time.monotonic() + 120
    while not (job / "started").exists():
        if time.monotonic() > deadline:
            raise Refusal("The job's process did not start.\nCheck that this user may start processes on the host.")
        time.sleep(0.02)
    for old in listing(root):
        if old["owner"] == facts["owner"] and old["state"] != "running":  # noqa: SIM102
            if old["started"] < time.time() - KEEP_DAYS * 86400:
                remove(root / "jobs" / old["id"])


def _detach(argv: list[str], variables: Mapping[str, str]) -> None:
    env = {**os.environ, **variables}
    quiet: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if sys.platform != "win32":
        subprocess.Popen(argv, env=env, start_new_session=True, **quiet)
        return
    env = environment.for_any_powershell({**os.environ, **environment.in_one_case(variables)})
    try:
        flags = subprocess.CREATE_BREAKAWAY_FROM_JOB | subprocess.CREATE_NO_WINDOW
        subprocess.Popen(argv, env=env, creationflags=flags | subprocess.CREATE_NEW_PROCESS_GROUP, **quiet)
    except PermissionError:  # the job object forbids leaving it
        env["WINCHAIN_WORKER"] = subprocess.list2cmdline(argv)
        code = subprocess.call(["powershell", "-NoProfile", "-Command", _WMI], env=env, **quiet)
        if code:
            raise Refusal(f"WMI would not start the job (code {code}).\nUse an administrator's account.") from None


def work(root: Path, name: str) -> None:
    job = root / "jobs" / name
    with exclusive(job / "alive.lock", "Another worker has this job.", wait=10):
        try:
            (job / "started").touch(exist_ok=False)
        except FileExistsError:
            return
        facts = read_state(job / "job.json")
        folder = session.folders(root, facts["work"]).work
        with (job / "log").open("ab", buffering=0) as log:
            try:
                with exclusive(folder / "job.lock", BUSY, wait=2):
                    if Received(folder).fingerprint() != facts["source"]:
                        raise Refusal(CHANGED)
                    plan = Plan.from_json(read_state(job / "plan.json"))
                    result = session.run(root, facts["work"], plan, log.write, (job / "cancel").exists)
            except Refusal as refusal:
                result = Result("refused", str(refusal))
            except Exception:  # nobody is watching this process, so its last words go into the result
                result = Result("failed", traceback.format_exc())
        write_json(job / "result.json", result)


def follow(job: Path, offset: int, stream: IO[bytes]) -> None:
    """Copy the job's log to the stream, from `offset` until the job has ended."""
    while True:
        ended = state(job) != "running"
        if (job / "log").exists():
            offset = transfer.copy_from(job / "log", offset, stream)
        if ended:
            return
        time.sleep(0.1)


def cancel(job: Path) -> None:
    (job / "cancel").touch()
    while state(job) == "running":
        time.sleep(0.1)


def result_of(job: Path) -> Any:
    if (job / "result.json").exists():
        return json.loads((job / "result.json").read_bytes())
    reason = "The job ended without a result: the host restarted, or its disk filled up.\nRun the build again."
    return {"status": "failed", "reason": reason, "steps": []}
