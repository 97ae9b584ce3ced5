"""Compares a machine with the lock. It changes nothing; `provision` carries out the remedies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from winchain.components import COMPONENTS
from winchain.components.facts import MachineFacts
from winchain.config.pins import Pin
from winchain.config.versions import order
from winchain.errors import Refused
from winchain.store import trees
from winchain.store.tools import ToolInstall
from winchain.targets.installing import descriptions
from winchain.terminal import size
from winchain.toolchain.description import Machines

PROVISION = "Run `winchain provision`."
_DEVELOPER = r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\AppModelUnlock"


@dataclass(frozen=True)
class MachineCheck:
    check: str
    status: Literal["ok", "warn", "fail"]
    found: str
    wanted: str = ""
    fix: str = ""
    install: ToolInstall | None = None
    command: tuple[str, ...] = ()

    @property
    def public(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ("check", "status", "found", "wanted", "fix")}


def _judge(
    check: str,
    good: bool,
    found: str,
    wanted: str,
    fix: str,
    grave: bool = True,
    command: tuple[str, ...] = (),
) -> MachineCheck:
    if good:
        return MachineCheck(check, "ok", found, wanted)
    return MachineCheck(check, "fail" if grave else "warn", found, wanted, fix, command=command)


def _component(install: ToolInstall, pin: Pin, facts: MachineFacts) -> MachineCheck:
    presence, grave = COMPONENTS[install.name].presence(pin, install, facts), install.kind == "installer"
    shown = ", ".join(dict.fromkeys(presence.found)) or "none"
    fix = PROVISION if grave else "The first build unpacks it, and so does `winchain provision`."
    finding = _judge(install.name, presence.is_there, shown, presence.wanted, fix, grave)
    return finding if presence.is_there else replace(finding, install=install)


def _own_folder(name: str, tree: trees.ToolFolder) -> MachineCheck:
    try:
        trees.verify(tree, name)
    except Refused as error:
        return MachineCheck(f"folder of {name}", "fail", error.cause, "the locked files", error.fix)
    return MachineCheck(f"folder of {name}", "ok", str(tree.folder), "the locked files")


def _settings(facts: MachineFacts) -> Iterator[MachineCheck]:
    def switch(check: str, on: bool, command: tuple[str, ...], grave: bool = True) -> MachineCheck:
        return _judge(check, on, "on" if on else "off", "on", PROVISION, grave, command)

    yield switch("long paths", facts.long_paths, descriptions.LONG_PATHS)
    if facts.git:
        yield switch(
            "long paths in Git",
            facts.git_long_paths,
            (facts.git, "config", "--system", "core.longpaths", "true"),
        )
    developer = descriptions.registry_switch(_DEVELOPER, "AllowDevelopmentWithoutDevLicense")
    yield switch("Developer Mode", facts.developer_mode, developer, grave=False)
    key = r"HKCU\SOFTWARE\Microsoft\PowerShell\1\ShellIds\Microsoft.PowerShell"
    allow = ("reg.exe", "add", key, "/v", "ExecutionPolicy", "/d", "RemoteSigned", "/f")
    policy = facts.execution_policy
    # AllSigned is somebody's decision, which provision leaves alone.
    fix = "Ask the administrator to allow local scripts." if policy == "AllSigned" else PROVISION
    good = policy in ("RemoteSigned", "Unrestricted", "Bypass")
    yield _judge("execution policy", good, policy, "RemoteSigned", fix, False, allow if fix == PROVISION else ())
    # vcvarsall.bat and oneAPI add about 3,000 characters, and cmd.exe stops at 8,191.
    fix = "winchain's builds start from a clean PATH. For prompts of your own, remove entries."
    yield _judge("length of PATH", facts.path_length < 5000, str(facts.path_length), "under 5000", fix, False)
    pending = facts.restart_pending
    yield _judge("pending restart", not pending, "yes" if pending else "no", "no", "Restart the machine.", False)


def examine(
    facts: MachineFacts,
    pins: Mapping[str, Pin],
    machines: Machines,
    installs: Sequence[ToolInstall],
    damaged: Sequence[str],
) -> list[MachineCheck]:
    """Return a check for each component and setting. `damaged` names the folders of tools that have lost a file."""
    findings = [
        MachineCheck(
            install.name,
            "fail",
            "damaged",
            pins[install.name].label,
            "The next build or `winchain provision` repairs it.",
            install,
        )
        if install.folder in damaged
        else _component(install, pins[install.name], facts)
        for install in installs
    ]
    for install in installs:
        if install.tree:
            findings.append(_own_folder(install.name, install.tree))
    for least in filter(None, (COMPONENTS[name].least_driver(pin, machines) for name, pin in pins.items())):
        good = bool(facts.driver) and order(facts.driver) >= order(least)
        fix = "Building needs no driver. For tests on the GPU, install NVIDIA's current one."
        findings.append(_judge("CUDA driver", good, facts.driver or "none", f"{least} or newer", fix, False))
    if facts.platform.startswith("win"):
        findings += _settings(facts)
    needed = 1e9 * (5 + sum(COMPONENTS[finding.install.name].disk for finding in findings if finding.install))
    fix = "Free some disk, or move winchain with WINCHAIN_CACHE or the host's root."
    findings.append(_judge("free disk", facts.free_disk >= needed, size(facts.free_disk), size(needed), fix))
    fix = "Large builds will run few jobs at once. Add memory."
    findings.append(_judge("memory", facts.memory >= 8e9, size(facts.memory), "8 GB", fix, False))
    findings.append(MachineCheck("proxies", "ok", ", ".join(facts.proxies) or "none"))
    if machines.platform != facts.platform:  # under Wine
        return findings
    mode = "windows" if "windows" in pins else "linux" if "linux" in pins else ""
    fix = f"For --on docker, start Docker with {mode.title()} containers. Builds on the machine itself need none."
    findings.append(_judge("Docker's mode", mode in ("", facts.docker), facts.docker or "no engine", mode, fix, False))
    return findings
