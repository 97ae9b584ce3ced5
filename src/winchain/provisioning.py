"""Compares a machine with the lock, and installs what it lacks."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from winchain import preparing, targets, terminal
from winchain.agent.runner.execute import execute
from winchain.checks import doctor
from winchain.checks.doctor import MachineCheck
from winchain.components import toolchain
from winchain.components.facts import MachineFacts
from winchain.config.model import Toolchain
from winchain.config.pins import Pin
from winchain.errors import Failed, Refused
from winchain.files.ledger import PrivateLedger
from winchain.flags import Flags
from winchain.lock import gaps
from winchain.lock.workspace import Workspace
from winchain.plan import Folders, Result
from winchain.store import places, tools
from winchain.store.tools import ToolInstall
from winchain.targets import wine
from winchain.targets.installing import descriptions, facts, licences, steps
from winchain.targets.local import unpack_tools
from winchain.targets.remote.target import Remote


@dataclass(frozen=True)
class Machine:
    name: str
    facts: MachineFacts
    remote: Remote | None

    def platform_for(self, wanted: Toolchain) -> str:
        """Return this machine's platform for a toolchain. It counts as Windows for one that it runs under Wine."""
        if self.remote:
            return self.facts.platform
        if self.name == "wine":
            wine.check_usable(wanted)
            return wine.PLATFORM
        return toolchain.platform_here(wanted)

    def installs(self, wanted: Toolchain, pins: Mapping[str, Pin]) -> list[ToolInstall]:
        if self.remote:
            return toolchain.installs(pins, toolchain.machines(wanted, self.facts.platform))
        return toolchain.installs_here(wanted, pins, self.platform_for(wanted))


@contextmanager
def visit(workspace: Workspace, name: str) -> Iterator[Machine]:
    host = targets.host(name, workspace)
    if name in ("local", "wine"):
        yield Machine(name, facts.of_this_machine(), None)
    elif host and not host.docker:
        with closing(Remote(name, host, workspace.root)) as remote:
            yield Machine(name, remote.examine(), remote)
    else:
        raise Refused(
            f"{name} is a Docker engine.", "`winchain image` makes what it needs. Name local or another host."
        )


def toolchains_for(
    workspace: Workspace, name: str | None, machine: Machine
) -> list[tuple[Toolchain, Mapping[str, Pin]]]:
    """Return the toolchain that is named, or else all that run on this kind of machine."""
    every = workspace.config.toolchains
    if name:
        names = [name]
    elif machine.name == "wine":
        names = [each for each, wanted in every.items() if toolchain.runs_under_wine(wanted)]
    else:
        names = [each for each, wanted in every.items() if machine.platform_for(wanted) in toolchain.platforms(wanted)]
    chosen = [workspace.toolchain_pins(each) for each in names or every]
    for wanted, _ in chosen:
        preparing.check_platform(wanted, machine.name, machine.platform_for(wanted))
    return chosen


def examine(machine: Machine, wanted: Toolchain, pins: Mapping[str, Pin]) -> list[MachineCheck]:
    machines, installs = toolchain.machines(wanted, machine.platform_for(wanted)), machine.installs(wanted, pins)
    unpacked = [] if machine.remote else [install for install in installs if install.kind != "installer"]
    damaged = [
        install.folder for install in unpacked if install.folder in machine.facts.tools and not tools.is_intact(install)
    ]
    return doctor.examine(machine.facts, pins, machines, installs, damaged)


def provision(
    workspace: Workspace, name: str | None, machine: Machine, flags: Flags, yes: bool, ignore_restart: bool
) -> list[str]:
    chosen = toolchains_for(workspace, name, machine)
    if len(chosen) != 1:
        raise Refused(
            "Which toolchain should be installed?", f"Name one: {', '.join(wanted.name for wanted, _ in chosen)}."
        )
    ((wanted, pins),) = chosen
    machines = toolchain.machines(wanted, machine.platform_for(wanted))
    findings = examine(machine, wanted, pins)
    todo = [finding for finding in findings if finding.command] + [finding for finding in findings if finding.install]
    changes = [
        f"install {row.check} {row.wanted}" if row.install else f"set {row.check} to {row.wanted}" for row in todo
    ]
    if not changes:
        terminal.say(f"{machine.name} has all of toolchain {wanted.name}. Nothing to do.")
        return []
    terminal.say(f"On {machine.name}, provision will:" + "".join(f"\n  {change}" for change in changes))
    if flags.dry_run:
        return changes
    for full in (finding for finding in findings if finding.check == "free disk" and finding.status == "fail"):
        raise Refused(f"{machine.name} has {full.found} free, and needs about {full.wanted}.", full.fix)
    for install in (row.install for row in todo if row.install):
        shorten = 'Give the host a shorter root = "...".' if machine.remote else "Set WINCHAIN_CACHE to a shorter path."
        install.check_length(f"{machine.facts.root}/tools/{install.folder}", shorten)
    system_wide = any(row.command or (row.install and row.install.kind == "installer") for row in todo)
    if system_wide and not machine.facts.elevated:
        raise Refused(
            f"These changes need an administrator on {machine.name}.",
            "Use an administrator's account, and locally an elevated prompt.",
        )
    if not (yes or licences.ask("Go ahead?")):
        raise Refused("Nothing was changed.", "Answer yes, or pass --yes.")
    licences.require((row.install.name for row in todo if row.install), flags.accept_licenses)
    pins = gaps.record_pins(workspace, wanted, pins, machines.platform, flags, with_image=False)
    result = _install(workspace, machine, wanted, pins, todo, flags, ignore_restart)
    if any(step.exit_code == descriptions.RESTART for step in result.steps):
        raise Failed(
            f"{result.steps[-1].name} is installed, and {machine.name} needs a restart.",
            "Restart it, and run the same command again. It resumes here. If it cannot restart, pass --ignore-restart.",
        )
    if result.status != "passed":
        raise Failed(result.reason, "The output above says why. Run the same command to resume.")
    terminal.say(f"{machine.name} has all of toolchain {wanted.name}.")
    return changes


def _install(
    workspace: Workspace,
    machine: Machine,
    wanted: Toolchain,
    pins: Mapping[str, Pin],
    todo: list[MachineCheck],
    flags: Flags,
    ignore_restart: bool,
) -> Result:
    machines = toolchain.machines(wanted, machine.platform_for(wanted))
    installs = [
        install for install in machine.installs(wanted, pins) if install.name in {finding.check for finding in todo}
    ]
    commands = [finding.command for finding in todo if finding.command]
    scratch = places.work_root(workspace.root) / f"provision@{machine.name}"
    places.prepare(scratch.parent)
    changes = steps.Installation(installs, pins, machines, commands, ignore_restart)
    if machine.remote:
        return machine.remote.install(changes, flags.offline, scratch, PrivateLedger(scratch / "out"))
    # The store unpacks the others itself, and can resume their downloads.
    changes = replace(changes, installs=[install for install in installs if install.kind == "installer"])
    variables = descriptions.addresses(changes.installs, flags.offline, same_machine=True)
    plan = steps.plan(changes, machine.facts)
    plan = replace(plan, steps=[replace(step, env=variables) for step in plan.steps])
    with places.using_store():
        result = execute(plan, Folders(scratch, scratch, scratch / "out", places.tools()), terminal.to_screen)
    if result.status == "passed":
        unpack_tools(wanted, pins, flags, machines.platform)
    return result
