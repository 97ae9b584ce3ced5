"""The commands mirror and sbom, which give everything that the lock names, as files or as a list."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from json import dumps
from pathlib import Path

from winchain import terminal
from winchain.agent.runner import machine
from winchain.cli import Outcome
from winchain.cli.console import Verbatim
from winchain.components import COMPONENTS, runner, toolchain
from winchain.config.model import Config, Toolchain
from winchain.config.names import IMAGE_BASES
from winchain.config.pins import File, Pin
from winchain.errors import Refused, suggest
from winchain.lock import gaps
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import helpers, planning
from winchain.reports.sbom import SEAL
from winchain.reports.sbom import sbom as bill
from winchain.store.mirror import Mirror
from winchain.targets.installing import descriptions


def _add_repository(mirror: Mirror, address: str, commit: str, seen: set[object]) -> Iterator[str]:
    if not address.startswith("http"):
        yield f"{address}, which is no http address"
    elif (address, commit) not in seen:
        seen.add((address, commit))
        mirror.add_repository(address, commit)


def _add_toolchain(mirror: Mirror, wanted: Toolchain, pins: Mapping[str, Pin], seen: set[object]) -> Iterator[str]:
    """Add a toolchain's files to the mirror, and yield whatever a mirror cannot hold."""
    for platform in toolchain.platforms(wanted):
        yield from gaps.in_pins(pins, platform).values()
        for install in toolchain.installs(pins, toolchain.machines(wanted, platform)):
            if install.tree:
                yield f"{install.tree.folder}, your own copy of {install.name}"
            elif install.kind == "git" and all(install.arguments):
                yield from _add_repository(mirror, install.arguments[0], install.arguments[1], seen)
            elif install.layout and not machine.platform().startswith("win"):
                yield f"what the installer of {install.name} {install.version} fetches: only Windows can make its layout"
            elif install.layout and install.folder not in seen:
                seen.add(install.folder)
                mirror.add_layout(install)
    yield from (what.format(pin.version) for name, pin in pins.items() if (what := COMPONENTS[name].not_mirrored))


def _add_source(mirror: Mirror, selection: Selection, seen: set[object]) -> Iterator[str]:
    source, pin = selection.project.source, selection.source
    yield from gaps.in_source(selection)
    if selection.project.recipe == "paddle":
        yield "the third-party archives that Paddle fetches while it builds"
    if selection.project.recipe == "pytorch" and selection.provided().sycl:
        yield "torch-xpu-ops, which PyTorch clones while it configures"
    if source.url and pin and pin.sha256:
        mirror.add_files([File(url=source.url, sha256=pin.sha256)])
    if source.git and pin and pin.commit:
        yield from _add_repository(mirror, source.git, pin.commit, seen)


def recipe_tools(selection: Selection) -> list[File]:
    """Return the files of the tools that its recipe brings along, on any of its toolchain's machines."""
    files = []
    for platform in toolchain.platforms(selection.toolchain):
        with suppress(Refused):  # it cannot be built there
            _, work = planning.plan(selection, platform, "build")
            files += [file for helper in work.helpers if helper.name in helpers.NAMES for file in helper.files]
    return files


def _runners(config: Config, toolchains: Sequence[tuple[Toolchain, Mapping[str, Pin]]]) -> Iterator[File]:
    """Yield the files of the runner's Python, for the toolchains that may build anywhere but on this machine."""
    for wanted, pins in toolchains:
        if config.hosts or {"msvc", "wine"} <= set(pins) or not set(IMAGE_BASES).isdisjoint(pins):
            files = (file for platform in toolchain.platforms(wanted) for file in runner.pin(pins).files_for(platform))
            yield from (file for file in files if file.sha256)


def _unpackers(config: Config, toolchains: Sequence[tuple[Toolchain, Mapping[str, Pin]]]) -> Iterator[File]:
    """Yield the programs with which images and hosts unpack conda packages.

    A toolchain for this machine alone needs none.
    """
    for wanted, pins in toolchains:
        used = [*pins.values(), *([runner.pin(pins)] if config.hosts or "windows" in pins else [])]
        platforms = {file.platform for pin in used for file in pin.files if file.is_conda}
        platforms &= set(toolchain.platforms(wanted))
        if "win-64" in platforms and (config.hosts or toolchain.platforms(wanted) == ("win-64",)):
            yield from (descriptions.MICROMAMBA, descriptions.VC_RUNTIME)
        if "linux" in pins:
            yield descriptions.LINUX_MICROMAMBA
        if any(host.ssh for host in config.hosts.values()):
            yield from (file for platform, file in descriptions.MICROMAMBA_PACKAGES.items() if platform in platforms)


def mirror(folder: str, project: list[str] | None = None, verify: bool = False, offline: bool = False) -> Outcome:
    workspace = Workspace.open()
    config = workspace.config
    names = project or list(config.projects)
    selections = [workspace.select(name) for name in names]
    selections += [cell for name in names if name in config.matrices for cell in workspace.cells(name)]
    selections += [need for selection in selections for need in selection.needs()]
    toolchains = [(selection.toolchain, selection.pins) for selection in selections]
    toolchains += [] if project else map(workspace.toolchain_pins, config.toolchains)
    files = [file for _, pins in toolchains for pin in pins.values() for file in pin.files if file.sha256]
    copy, seen = Mirror(Path(folder).absolute(), offline, verify), set[object]()
    copy.add_files(
        [
            *files,
            *_runners(config, toolchains),
            *_unpackers(config, toolchains),
            *(file for selection in selections for file in recipe_tools(selection)),
        ]
    )
    uncovered = [what for wanted, pins in toolchains for what in _add_toolchain(copy, wanted, pins, seen)]
    uncovered = list(
        dict.fromkeys([*uncovered, *(what for selection in selections for what in _add_source(copy, selection, seen))])
    )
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
    document = bill(wanted.name, pins, selection, recipe_tools(selection) if selection else [])
    if output:
        SEAL.write(Path(output), document)
    elif not json:
        print(dumps(document, indent=1))
    return Verbatim(document), 0
