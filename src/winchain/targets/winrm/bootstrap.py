"""Brings the locked Python and the runner to a host, from this machine's store."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from winchain import words
from winchain.components import python, toolchain
from winchain.components.component import Site
from winchain.config.pins import Pin, digest
from winchain.errors import Refused
from winchain.installing import descriptions
from winchain.targets import shipping
from winchain.targets.winrm.machine import Machine


def _place(machine: Machine, made: Mapping[str, bytes], stored: Mapping[str, Path]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in made.items():
            Path(folder, name).write_bytes(content)
        machine.place({name: Path(folder, name) for name in made} | dict(stored))


def _bring_runner(machine: Machine) -> None:
    name, code = shipping.runner()
    if name not in machine.facts().runners:
        _place(machine, {name: code}, {})


def with_locked_python(machine: Machine, pins: Mapping[str, Pin], site: Site, offline: bool) -> None:
    if "python" not in pins:
        raise Refused("A host needs a Python for the runner.", 'Add python = "3.12.*" to the toolchain, and lock.')
    (install,) = toolchain.installs({"python": pins["python"]}, site)
    if install.folder not in machine.facts().tools:
        from winchain.store import downloads

        files = list(install.files)
        if install.kind == "conda" and site.on_windows:
            files += [
                descriptions.MICROMAMBA,
                *([] if machine.facts().vc_runtime else [descriptions.VC_RUNTIME]),
            ]
        paths = downloads.fetch(files, offline)
        words.say(f"Sending Python {install.version} ({words.size(sum(path.stat().st_size for path in paths))})")
        script, description = descriptions.script(), descriptions.of_install(install, pins, site)
        names = f"install-{digest(script)}.ps1", f"{install.folder}.json"
        stored = {
            f"downloads/{(file.sha256 or '')[:16]}/{file.filename}": path
            for file, path in zip(files, paths, strict=True)
        }
        _place(machine, dict(zip(names, (script.encode(), description.encode()), strict=True)), stored)
        machine.install(*names)
    machine.python = f"tools/{install.folder}/{python.interpreter(site)}"
    _bring_runner(machine)


def with_any_python(machine: Machine) -> bool:
    """False for a host that winchain has never built on."""
    facts = machine.facts()
    if not (folders := [folder for folder in facts.tools if folder.startswith("python-")]):
        return False
    machine.python = f"tools/{folders[-1]}/{python.interpreter(Site(facts.platform))}"
    _bring_runner(machine)
    return True
