"""Copies all that the lock names into a mirror, and finds what no mirror can hold."""

from collections.abc import Iterator, Mapping, Sequence

from winchain.agent.runner import machine
from winchain.components import COMPONENTS, runner, toolchain
from winchain.config.model import Config, Toolchain
from winchain.config.names import IMAGE_BASES
from winchain.config.pins import File, Pin
from winchain.lock import gaps
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import own_tools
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


def fill(mirror: Mirror, workspace: Workspace, projects: Sequence[str]) -> list[str]:
    """Add what these projects need, or else all of them, and return whatever a mirror cannot cover."""
    config = workspace.config
    names = projects or list(config.projects)
    selections = [workspace.select(name) for name in names]
    selections += [cell for name in names if name in config.matrices for cell in workspace.cells(name)]
    selections += [need for selection in selections for need in selection.needs()]
    toolchains = [(selection.toolchain, selection.pins) for selection in selections]
    toolchains += [] if projects else map(workspace.toolchain_pins, config.toolchains)
    files = [file for _, pins in toolchains for pin in pins.values() for file in pin.files if file.sha256]
    seen = set[object]()
    mirror.add_files(
        [
            *files,
            *_runners(config, toolchains),
            *_unpackers(config, toolchains),
            *(file for selection in selections for file in own_tools.files_of(selection)),
        ]
    )
    uncovered = [what for wanted, pins in toolchains for what in _add_toolchain(mirror, wanted, pins, seen)]
    uncovered += [what for selection in selections for what in _add_source(mirror, selection, seen)]
    return list(dict.fromkeys(uncovered))
