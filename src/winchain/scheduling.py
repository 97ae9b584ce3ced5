"""Spreads several runs over the hosts. Each is a winchain process of its own, whose output gets a label."""

import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from winchain import targets
from winchain.agent.runner.processes import Child
from winchain.errors import Refused, WinchainError
from winchain.flags import Flags
from winchain.lock.workspace import Workspace
from winchain.reports.job_lists.cells import Cell
from winchain.terminal import to_screen

SUBFOLDER = "WINCHAIN_SUBFOLDER"  # below dist/<project>, for one of several runs at once


@dataclass(frozen=True)
class QueuedRun:
    phase: str
    project: str
    hosts: Sequence[str]  # the first of these that is free takes it
    subfolder: str = ""


def hosts_for(workspace: Workspace, cell: Cell, on: str | None) -> list[str]:
    """Return the hosts that can take a cell. If no host fits, return its default target."""

    def suits(name: str) -> bool:
        host = targets.host(name, workspace)
        engine = name == "docker" or bool(host and host.docker)
        if name == "wine":
            return "wine" in cell.selection.pins
        if not host:
            return bool(cell.image) or not engine
        same_arch = ("arm64" in host.labels) == ("arm64" in cell.needs)
        return (bool(cell.image) or not engine) and same_arch and set(cell.needs) <= set(host.labels)

    fitting = list(filter(suits, targets.listed(on) if on else workspace.config.hosts))
    if on and not fitting:
        needs = ", ".join(cell.needs) or "a machine that is no Docker engine"
        raise Refused(f"None of {on} can take {cell.name}, which needs {needs}.", "Give a host those labels.")
    return fitting or [targets.default(cell.selection)]


def _start(root: Path, run: QueuedRun, flags: Flags, env: Mapping[str, str]) -> Child:
    argv = [sys.executable, "-P", "-m", "winchain", run.phase, run.project, "--json", *_arguments(flags)]
    return Child(argv, {**env, SUBFOLDER: run.subfolder}, root, own_group=False, stderr=subprocess.PIPE)


def _wait(child: Child) -> int:
    code = child.process.wait()
    child.release()
    return code


def _arguments(flags: Flags) -> list[str]:
    pairs = [*asdict(replace(flags, set=None)).items(), *(("set", setting) for setting in flags.set or ())]
    given = ((f"--{name.replace('_', '-')}", value) for name, value in pairs if value)
    return [flag if value is True else f"{flag}={value}" for flag, value in given]


def _passwords(workspace: Workspace, names: Sequence[str]) -> dict[str, str]:
    """Ask for the hosts' passwords one after the other, because the processes that need them have no terminal."""
    found = {}
    for name in names:
        host = targets.host(name, workspace)
        if host and host.winrm:
            from winchain.targets.remote import winrm_login as login  # pywinrm is slow to load

            if login.needs_password(host) and host.user:
                with suppress(WinchainError):  # that host's own run reports it
                    found[login.variable(name)] = login.password(name, host.user)
    return found


def run_all(
    workspace: Workspace, runs: Sequence[QueuedRun], flags: Flags, label: Callable[[QueuedRun, str], str]
) -> list[dict[str, Any]]:
    """Carry out the runs, one at a time on each host, and return their reports.

    One that could not start gets a report that says why.
    """
    hosts = list(dict.fromkeys(host for run in runs for host in run.hosts))
    env = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"} | _passwords(workspace, hosts)
    flags = replace(flags, source=flags.source and Path(flags.source).absolute())
    waiting, free = dict(enumerate(runs)), hosts
    going: dict[int, Child] = {}
    ended: queue.SimpleQueue[tuple[int, str, dict[str, Any]]] = queue.SimpleQueue()
    reports: dict[int, dict[str, Any]] = {}

    def watch(number: int, host: str, process: subprocess.Popen[bytes]) -> None:
        ended.put((number, host, _relay(process, f"[{label(runs[number], host)}] ".encode())))

    try:
        while waiting or going:
            for number, run in list(waiting.items()):
                host = next((host for host in run.hosts if host in free), None)
                if host:
                    free.remove(host)
                    del waiting[number]
                    going[number] = _start(workspace.root, run, replace(flags, on=host), env)
                    threading.Thread(target=watch, args=(number, host, going[number].process), daemon=True).start()
            try:
                number, host, document = ended.get(timeout=0.5)  # on Windows an endless wait ignores Ctrl-C
            except queue.Empty:
                continue
            run, code = runs[number], _wait(going.pop(number))
            if "error" in document:
                status = "refused" if code == 2 else "failed"
                reason = f"{document['error']}\n{document['fix']}"
                document = {"project": run.project, "phase": run.phase, "on": host, "status": status, "reason": reason}
                # A dead host would otherwise race through the queue, and fail work that others can do.
                for other, later in list(waiting.items()):
                    if len(later.hosts) > 1:
                        waiting[other] = replace(later, hosts=[each for each in later.hosts if each != host])
            reports[number] = document
            free.append(host)
    except KeyboardInterrupt as interrupt:
        for child in going.values():
            if interrupt.args == ("SIGTERM",):  # a terminal's Ctrl-C has reached them already
                child.process.terminate()
            _wait(child)
        raise
    return [reports[number] for number in sorted(reports)]


def _relay(process: subprocess.Popen[bytes], prefix: bytes) -> dict[str, Any]:
    stdout, stderr = process.stdout, process.stderr
    assert stdout and stderr
    document: list[bytes] = []
    reader = threading.Thread(target=lambda: document.append(stdout.read()), daemon=True)
    reader.start()
    while line := stderr.readline(2**16):
        to_screen(prefix + line.rstrip(b"\r\n") + b"\n")
    reader.join()
    try:
        return dict(json.loads(document[0]))
    except ValueError:
        return {"error": f"winchain ended with exit code {process.wait()}.", "fix": "See its output above."}
