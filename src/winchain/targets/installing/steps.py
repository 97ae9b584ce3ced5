"""Installations as a plan, so that the runner streams, logs and detaches them like a build."""

from collections.abc import Mapping, Sequence

from winchain.components.facts import Facts
from winchain.config.pins import Pin
from winchain.plan import Environment, Plan, Step
from winchain.store.tools import Install
from winchain.targets.installing import descriptions
from winchain.toolchain.description import Machines


def plan(
    installs: Sequence[Install],
    commands: Sequence[Sequence[str]],
    pins: Mapping[str, Pin],
    machines: Machines,
    facts: Facts,
    ignore_restart: bool = False,
) -> Plan:
    """`commands` change the machine's settings, before anything is installed."""
    described = {"settings": descriptions.of_commands("settings", commands)} if commands else {}
    described |= {install.name: descriptions.of_install(install, pins, machines) for install in installs}
    script = ("@{files}/install.ps1", "-Root", facts.root, *(["-IgnoreRestart"] if ignore_restart else []))
    return Plan(
        "provision",
        [Step(name, descriptions.command(facts.powershell, *script, f"@{{files}}/{name}.json")) for name in described],
        Environment(pass_env=["*"], public_env=["*"]),  # installers need the machine's own environment
        # The runner would fill in placeholders that are install.ps1's to fill in.
        files={f"{name}.json": text.replace("@{", "@\\u007b") for name, text in described.items()}
        | {"install.ps1": descriptions.script()},
    )
