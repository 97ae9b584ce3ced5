"""Makes a toolchain's tools the ones that steps find, and checks that they are the locked ones."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from winchain.agent.runner import archives, import_libraries, msvc, processes
from winchain.agent.runner.environment import Shell, agrees, note_drift
from winchain.agent.services import wine
from winchain.errors import Refusal
from winchain.files import stamps
from winchain.files.disk import read_state, write_json
from winchain.plan import INSTALLED, PADDING, Environment, Probe

_ROOM = 200  # bytes for each folder


def _with_native_separators(shell: Shell, path: str) -> str:
    """Return the path with this system's separators.

    A slash at the end stays, because batch files append to such paths.
    """
    return shell.expand(path).replace("/", os.sep)


def _put_first(shell: Shell, lists: Mapping[str, Sequence[str]]) -> None:
    """Put entries at the start of search paths. One that starts with @{glob} stands for the folders that match it."""
    for name, entries in lists.items():
        first = []
        for entry in entries:
            pattern = entry.removeprefix("@{glob}")
            first += shell.glob(pattern) if pattern != entry else [shell.expand(entry)]
        rest = filter(None, shell.env.get(name, "").split(os.pathsep))
        shell.env[name] = os.pathsep.join(dict.fromkeys([*map(os.path.normpath, first), *rest]))


def _padding(shell: Shell, run_paths: Sequence[str]) -> str:
    """Return an entry that pads a search path to a fixed length.

    Installing overwrites the path, but its length still shifts the bytes after it.
    """
    used = sum(len(os.fsencode(shell.expand(path))) for path in run_paths)
    gcc = shell.places.get("gcc")
    if gcc and (real := os.path.realpath(gcc)) != gcc:  # GCC adds its own folder, which is a second entry behind a link
        used += len(os.fsencode(f":{real}/lib"))
    return PADDING + ("_/" * _ROOM * len(run_paths))[: max(0, _ROOM * len(run_paths) - used)]


def _stored_program(shell: Shell, probe: Probe) -> str | None:
    """Return what identifies the probe's program, if that is one of the store's, whose answer depends on nothing else."""
    with suppress(OSError):
        argv = shell.argv(probe.argv)
        program = Path(processes.locate(argv[0], shell.env)) if argv else None
        if program and program.is_relative_to(shell.places["tools"]):
            return repr([str(program), stamps.stamp(program, program.stat()), argv, probe.pattern, probe.expect])
    return None


def _probed(shell: Shell, probes: Sequence[Probe], memo: Path) -> list[str | None]:
    """Return the installed versions. Starting a program is slow on Windows, so an unchanged one is asked only once."""
    known, keys = read_state(memo), [_stored_program(shell, probe) for probe in probes]
    versions = [known.get(key or "") or shell.probe(probe) for key, probe in zip(keys, probes, strict=True)]
    learnt = {key: version for key, version in zip(keys, versions, strict=True) if key and version}
    if learnt != known:
        write_json(memo, learnt)
    return versions


def activate(shell: Shell, setup: Environment, cache: Path, allow_drift: bool) -> None:
    absent = [name for name in setup.tools if not Path(shell.places[name], INSTALLED).exists()]
    if absent:
        raise Refusal(f"The locked {', '.join(absent)} is not installed here.\nRun `winchain provision`.")
    for name, programs in setup.programs.items():
        lost = [path for path in map(shell.expand, programs) if not Path(path).is_file()]
        if lost:
            Path(shell.places[name], INSTALLED).unlink()  # or the machine's own program would run in its place
            raise Refusal(f"The locked {name} is damaged: {lost[0]} is gone.\nRun this again, to install it again.")
    for archive in setup.archives:
        root = archives.root_of(archive, Path(shell.places[archive.name]), shell.argv(archive.command), shell.env)
        shell.places[archive.name] = root.as_posix()
        for folder in (".", "bin", "lib", *archive.named):
            shell.supplied |= {dll.name.lower(): archive.name for dll in (root / folder).glob("*.dll")}
    if setup.msvc:
        msvc.activate(shell, setup.msvc, setup.scripts, cache, allow_drift)
    elif setup.base_env:
        shell.env = shell.with_variables(
            {name: _with_native_separators(shell, value) for name, value in setup.base_env.items()}
        )
        _put_first(shell, setup.base_paths)
        if setup.scripts:
            msvc.call(shell, setup.scripts, cache)
    _put_first(shell, setup.paths)
    pinned_wine = shell.places.pop("wine", None)  # to a step, @{wine} is the program
    if setup.wine:
        wine.activate(shell, pinned_wine, setup.wine)
    shell.places["padding"] = _padding(shell, setup.run_paths)
    shell.env = shell.with_variables(setup.env)
    for probe, version in zip(setup.probes, _probed(shell, setup.probes, cache / "probed.json"), strict=True):
        if version is None:
            raise Refusal(
                f"{probe.component} {probe.expect} is not installed on this machine.\n"
                "Run `winchain doctor` to see what is there, and `winchain provision` to install it."
            )
        shell.found[probe.component] = version
        if not agrees(version, probe):
            note_drift(shell, f"{probe.component} is {version}, and the lock says {probe.expect}.", allow_drift)
    for dlls, folder in setup.import_libraries.items():
        import_libraries.complete(shell, Path(shell.expand(dlls)), Path(shell.expand(folder)))
