"""The commands doctor and provision, which compare a machine with the lock, and bring it into line."""

from winchain import provisioning, targets, terminal
from winchain.checks.doctor import MachineCheck
from winchain.cli import Outcome, environment
from winchain.errors import Refused, WinchainError
from winchain.flags import Flags
from winchain.lock.workspace import Workspace


def doctor(toolchain: str | None = None, on: str | None = None) -> Outcome:
    workspace, hosts = Workspace.open(), targets.listed(on or "local")
    rows = []
    for host in hosts:
        try:
            with provisioning.visit(workspace, host) as machine:
                found = [
                    finding
                    for wanted, pins in provisioning.toolchains_for(workspace, toolchain, machine)
                    for finding in provisioning.examine(machine, wanted, pins)
                ]
        except WinchainError as error:
            if len(hosts) == 1:
                raise
            found = [MachineCheck("connection", "fail", error.cause, "", error.fix)]
        unique = {(row.check, row.wanted, row.status): row for row in found}.values()
        rows += [{"host": host, **finding.public} for finding in unique]
    columns = ["host", "check", "status", "found", "wanted", "fix"]
    if len(hosts) == 1:
        columns.remove("host")
    terminal.say(terminal.table([columns, *([row[column] for column in columns] for row in rows)]))
    return {"checks": rows}, int(any(row["status"] == "fail" for row in rows))


def provision(
    toolchain: str | None = None,
    yes: bool = False,
    ignore_restart: bool = False,
    profile: bool = False,
    *,
    flags: Flags,
) -> Outcome:
    workspace, hosts = Workspace.open(), targets.listed(flags.on or "local")
    if profile and hosts != ["local"]:
        raise Refused("--profile is for this machine.", "Log in to the host, and run `winchain env --profile` there.")
    outcomes, worst = [], 0
    for host in hosts:
        try:
            with provisioning.visit(workspace, host) as machine:
                changes = provisioning.provision(workspace, toolchain, machine, flags, yes, ignore_restart)
                outcomes.append({"host": host, "changes": changes})
                if profile and not flags.dry_run:
                    ((wanted, pins),) = provisioning.toolchains_for(workspace, toolchain, machine)
                    environment.env(toolchain or wanted.name, venv="python" in pins, profile=True, flags=flags)
        except WinchainError as error:
            if len(hosts) == 1:
                raise
            terminal.warn(f"{host}: {error}")
            outcomes.append({"host": host, "error": error.cause})
            worst = 1
    return {"hosts": outcomes}, worst
