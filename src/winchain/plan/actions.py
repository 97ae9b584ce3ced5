"""The kinds of step, and what may follow a step. Each holds its own settings.

`kind` names the class in JSON.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

Bundling = Literal["none", "usual", "all"]  # "usual" leaves out the large libraries, such as MKL


@dataclass(frozen=True)
class Run:
    """Start the step's program, if it has one."""

    without_toolchain: bool = False  # it gets the environment of a machine that has only the locked Python
    venv: str = ""  # a virtual environment to activate
    kind: str = "run"


@dataclass(frozen=True)
class Configure:
    """Have CMake or Meson set up a build folder."""

    folder: str
    system: Literal["cmake", "meson"] = "cmake"
    must_read: Sequence[str] = ()  # the step fails if CMake says that one of these variables was not used
    preset: Sequence[str] = ()  # a folder, a CMake preset there, the build type and the file to include
    targets: Sequence[str] = ()  # a change of these configures again, so that no other target's program stays
    kind: str = "configure"


@dataclass(frozen=True)
class Compile:
    """Have Ninja or MSBuild build in a folder that `Configure` has set up."""

    folder: str
    outputs: Sequence[str] = ()  # patterns below the folder. The outputs that match are added to the command
    replaces: Sequence[str] = ()  # patterns below the source, for what the step installs there
    kind: str = "compile"


@dataclass(frozen=True)
class Install:
    """Install from a build folder into the folder that the step removes. It runs again if anything was built."""

    folder: str
    kind: str = "install"


@dataclass(frozen=True)
class BuildInCopy:
    """Run in @{source-copy}, for build tools that write into their source and do not know all their inputs."""

    is_first: bool = True  # the copy is made anew
    later_commands: str = ""  # a later command must not find what its earlier form made
    kind: str = "build-in-copy"


@dataclass(frozen=True)
class InstallPackages:
    """Install into a virtual environment with the step's command. One that has the packages, and is unchanged, is kept."""

    venv: str
    create: Sequence[str]  # the command that makes it, empty
    packages: Sequence[str] = ()  # these follow the step's command
    wheels: str = ""  # a pattern for the project's own, which replace those of the last run
    project: str = ""  # a folder whose pyproject.toml adds its build requirements
    kind: str = "install-packages"


@dataclass(frozen=True)
class CTest:
    spares_gpu_tests: bool = False  # on a machine without a GPU, the tests that need one are skipped
    kind: str = "ctest"


@dataclass(frozen=True)
class MesonTest:
    folder: str
    kind: str = "meson-test"


@dataclass(frozen=True)
class FinishFiles:
    """Make the results that match a pattern stand on their own, check that they do, and collect their symbols."""

    pattern: str  # below @{out}
    bundling: Bundling
    for_linux: bool
    kind: str = "finish-files"


@dataclass(frozen=True)
class FinishWheels:
    """Do the same for the wheels in a folder, and move them to the results."""

    folder: str
    bundling: Bundling
    system: str  # linux, windows, or the ABI tag of a cross build
    library_folder: str = ""  # in the wheel, if the package loads its DLLs itself. Otherwise delvewheel adds them
    splits_symbols: bool = False  # GCC's debug information goes to the symbols, as PDB files always do
    kind: str = "finish-wheels"


Action = Run | Configure | Compile | Install | BuildInCopy | InstallPackages | CTest | MesonTest
Finish = FinishFiles | FinishWheels
_BY_KIND: Mapping[str, Any] = {each.kind: each for each in get_args(Action | Finish)}


def from_json(data: Mapping[str, Any]) -> Any:
    lists = {name: tuple(value) for name, value in data.items() if isinstance(value, list)}
    return _BY_KIND[data["kind"]](**{**data, **lists})
