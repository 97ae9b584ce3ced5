"""Installations as a plan, so that the runner streams, logs and detaches them like a build."""

from collections.abc import Mapping

from winchain.installing import descriptions
from winchain.installing.facts import Facts
from winchain.runner.plan import Environment, Plan, Step


def plan(described: Mapping[str, str], facts: Facts) -> Plan:
    """`described` maps names to descriptions, in the order of installation."""
    script = ("@{files}/install.ps1", "-Root", facts.root)
    return Plan(
        "provision",
        [Step(name, descriptions.command(facts.powershell, *script, f"@{{files}}/{name}.json")) for name in described],
        Environment(pass_env=["*"]),  # installers need the machine's own environment
        # The runner would fill in placeholders that are install.ps1's to fill in.
        files={f"{name}.json": text.replace("@{", "@\\u007b") for name, text in described.items()}
        | {"install.ps1": descriptions.script()},
    )
