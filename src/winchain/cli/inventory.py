"""The commands mirror and sbom, which give everything that the lock names, as files or as a list."""

from json import dumps
from pathlib import Path

from winchain import mirroring, terminal
from winchain.cli import Outcome
from winchain.cli.console import Verbatim
from winchain.errors import Refused, suggest
from winchain.lock.workspace import Workspace
from winchain.recipes import own_tools
from winchain.reports.sbom import SEAL
from winchain.reports.sbom import sbom as bill
from winchain.store.mirror import Mirror


def mirror(folder: str, project: list[str] | None = None, verify: bool = False, offline: bool = False) -> Outcome:
    copy = Mirror(Path(folder).absolute(), offline, verify)
    uncovered = mirroring.fill(copy, Workspace.open(), project or [])
    terminal.say(f"{copy.folder} holds {len(set(copy.held))} verified files and repositories.")
    for title, entries in (("A mirror cannot cover", uncovered), ("It lacks", copy.missing)):
        if entries:
            terminal.say(f"{title}:" + "".join(f"\n  {entry}" for entry in entries))
    terminal.say(f"Use it with WINCHAIN_MIRROR={copy.folder} and --offline.")
    return {"held": sorted(set(copy.held)), "uncovered": uncovered, "missing": copy.missing}, int(bool(copy.missing))


def sbom(toolchain: str | None = None, output: str | None = None, json: bool = False) -> Outcome:
    workspace = Workspace.open()
    if not toolchain and len(workspace.config.toolchains) != 1:
        raise Refused("Which toolchain should be listed?", suggest("", workspace.config.toolchains))
    wanted, pins = workspace.toolchain_pins(toolchain or next(iter(workspace.config.toolchains)))
    is_project = toolchain and toolchain not in workspace.config.toolchains
    selection = workspace.select(toolchain) if toolchain and is_project else None
    document = bill(wanted.name, pins, selection, own_tools.files_of(selection) if selection else [])
    if output:
        SEAL.write(Path(output), document)
    elif not json:
        print(dumps(document, indent=1))
    return Verbatim(document), 0
