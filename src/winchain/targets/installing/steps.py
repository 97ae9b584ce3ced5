"""Installations as a plan, so that the runner streams, logs and detaches them like a build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from winchain.components.facts import MachineFacts
from winchain.config.pins import Pin
from winchain.plan import Environment, Plan, Step
from winchain.store.tools import ToolInstall
from winchain.targets.installing import descriptions
from winchain.toolchain.description import Machines


@dataclass(frozen=True)
class Installation:
    """What is to be put on one machine."""

    installs: Sequence[ToolInstall]
    pins: Mapping[str, Pin]
    machines: Machines
    commands: Sequence[Sequence[str]] = ()  # these change the machine's settings, before anything is installed
    ignore_restart: bool = False


def plan(wanted: Installation, facts: MachineFacts) -> Plan:
    described = {"settings": descriptions.of_commands("settings", wanted.commands)} if wanted.commands else {}
    described |= {each.name: descriptions.of_install(each, wanted.pins, wanted.machines) for each in wanted.installs}
    script = ("@{files}/install.ps1", "-Root", facts.root, *(["-IgnoreRestart"] if wanted.ignore_restart else []))
    return Plan(
        "provision",
        [Step(name, descriptions.command(facts.powershell, *script, f"@{{files}}/{name}.json")) for name in described],
        Environment(pass_env=["*"], public_env=["*"]),  # installers need the machine's own environment
        # The runner would fill in placeholders that are install.ps1's to fill in.
        files={f"{name}.json": text.replace("@{", "@\\u007b") for name, text in described.items()}
        | {"install.ps1": descriptions.script()},
    )
