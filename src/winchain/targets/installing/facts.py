"""Gathers a machine's facts."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

from winchain.agent.runner import environment, machine
from winchain.agent.runner.msvc import Instance
from winchain.components.facts import MachineFacts
from winchain.errors import Failed, Refused
from winchain.store import places


def from_json(output: bytes) -> MachineFacts:
    try:
        data = json.loads(output.decode("utf-8-sig"))
    except ValueError:
        raise Failed(f"PowerShell did not describe the machine: {output[:300]!r}", "It needs PowerShell 5.1.") from None
    studios = [
        Instance(Path(studio["path"]), studio["version"], studio["toolsets"]) for studio in data.get("studios", ())
    ]
    return MachineFacts(**data | {"studios": studios})


def script(name: str = "facts.ps1") -> str:
    return Path(__file__).with_name(name).read_text("ascii")


def from_lines(output: bytes) -> MachineFacts:
    """Return the facts in the output of facts.sh."""
    said = defaultdict(list)
    for name, _, value in (line.partition("=") for line in os.fsdecode(output).splitlines()):
        said[name].append(value)
    first = defaultdict(str, {name: values[0] for name, values in said.items()})
    if first["system"] != "Linux":
        raise Refused(
            f"That machine has a POSIX shell on {first['system']}.",
            "winchain builds on Linux, or on Windows with cmd or PowerShell as its SSH shell.",
        )
    return MachineFacts(
        f"linux-{first['machine'].replace('x86_64', '64')}",
        first["root"],
        said["tool"],
        1024 * int(first["free"] or 0),
        1024 * int(first["memory"] or 0),
        int(first["path"]),
        said["proxy"],
        runners=said["runner"],
        docker=first["docker"],
        driver=first["driver"],
    )


def of_this_machine() -> MachineFacts:
    if not machine.platform().startswith("win"):
        argv = ["/bin/sh", "-c", script("facts.sh"), "sh", str(places.cache()), "everything"]
        return from_lines(subprocess.run(argv, capture_output=True, check=False).stdout)
    command = "& ([ScriptBlock]::Create($env:WINCHAIN_SCRIPT)) @{ root = $env:WINCHAIN_ROOT; everything = $true }"
    env = environment.for_any_powershell(
        os.environ | {"WINCHAIN_SCRIPT": script(), "WINCHAIN_ROOT": str(places.cache())}
    )
    done = subprocess.run(["powershell", "-NoProfile", "-Command", command], env=env, capture_output=True, check=False)
    return from_json(done.stdout or done.stderr)
