"""What a plan needs of its machine: the toolchain's environment, and the checks that come before any step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Probe:
    """Finds an installed version: group 1 of `pattern`, in a program's output, a file, or a file's path."""

    component: str
    expect: str
    pattern: str
    argv: Sequence[str] = ()
    file: str = ""
    path: str = ""


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Check:
    """A condition that is checked before any long step."""

    kind: Literal["exists", "submodules", "path-length", "no-space", "disk", "version", "absent", "msvc-cxx"]
    path: str
    fix: str
    limit: int = 0
    pattern: str = (
        ""  # version: finds it in the files at `path`; absent: text that they must not hold; submodules: which
    )
    least: Sequence[int] = ()
    below: Sequence[int] = ()
    only_with: str = ""  # a pattern; the check applies only if a file matches it
    warns: bool = False  # the run goes on
    explains_failure: bool = False  # the warning is repeated if the run fails
    is_early: bool = False  # it needs only the source, so a folder of the user's is checked before any download


@dataclass(frozen=True)
class Msvc:
    version: str
    toolset: str
    sdk: str
    arch: str


@dataclass(frozen=True)
class Unpacked:
    """A tool from an archive whose layout is not known before it is unpacked."""

    name: str
    named: Sequence[str] = ()  # paths that it has to hold
    command: Sequence[str] = ()  # unpacks it into the current folder, @{NAME}/draft, if it was installed packed
    inner: str = ""  # a pattern for its root, if that is known


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Runtime:
    """The shared libraries of a component, which programs built with it may need."""

    name: str
    folders: Sequence[str]  # patterns
    licences: Sequence[str] = ()  # patterns. A conda package's own are found without them
    large: bool = False  # they are put beside the outputs only on request
    loads: Mapping[str, str] = field(default_factory=dict)  # patterns of DLLs, and of those that they load by name
    has_symbols: bool = False  # which a copy does without: they are nine tenths of libstdc++
    names: Sequence[str] = ()  # patterns, if not all the libraries in those folders are meant


@dataclass(frozen=True)
class Environment:
    """The whole environment of a toolchain, apart from what the operating system itself needs."""

    tools: Mapping[str, str] = field(default_factory=dict)  # a component's folder, below the tools' root
    places: Mapping[str, str] = field(default_factory=dict)  # patterns that find further folders
    msvc: Msvc | None = None
    base_env: Mapping[str, str] = field(default_factory=dict)  # these two take the place of vcvarsall.bat
    base_paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scripts: Sequence[str] = ()  # batch files to call after that
    env: Mapping[str, str] = field(default_factory=dict)
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)  # entries to put first in PATH, LIB, ...
    pass_env: Sequence[str] = ()  # patterns of the caller's variables to let through
    public_env: Sequence[str] = ()  # patterns of those that are no secrets
    run_paths: Sequence[str] = ()  # where Linux programs look for libraries while they are in the build folder
    probes: Sequence[Probe] = ()
    programs: Mapping[str, Sequence[str]] = field(default_factory=dict)  # files without which a tool is damaged
    wine: Sequence[str] = ()  # folders of DLLs, if Wine could run what is built
    archives: Sequence[Unpacked] = ()
    runtimes: Sequence[Runtime] = ()
    import_libraries: Mapping[str, str] = field(default_factory=dict)  # made for one folder's DLLs, in another
    compiler_cache: bool = False  # a run starts sccache's server
    cache_env: Sequence[str] = ()  # patterns of the caller's variables that only that server gets

    @property
    def from_caller(self) -> list[str]:
        """Return the patterns of all the caller's variables that have to reach the target."""
        return [*self.pass_env, *self.cache_env]
