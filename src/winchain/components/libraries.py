"""Third-party libraries for the system that the toolchain builds for, from a conda channel."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

from winchain import store
from winchain.components.component import FeedPolicy, Request
from winchain.components.packages import Channel, Packaged
from winchain.config.extending import package_of
from winchain.config.pins import File, Pin
from winchain.config.typed import Shape
from winchain.errors import Refused
from winchain.plan import Check, Runtime
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup

Spec = Annotated[str, Shape(r"\w[\w.-]*( *[<>=!~ ][\w.,*|<>=!~ ]*)?", 'a package and its range, such as "fmt>=11"')]
_CXX_FIX = (
    "conda-forge builds for Windows with MSVC, and this toolchain has GCC. Use only their headers, "
    "or build them as projects and name those in `needs`, or put msvc in place of gcc."
)


@dataclass(frozen=True)
class LibrariesSettings:
    packages: tuple[Spec, ...]
    channel: Channel = "conda-forge"


def _names(settings: LibrariesSettings) -> list[str]:
    return list(map(package_of, settings.packages))


def _for_conda(spec: str) -> str:
    """Return the requirement as the solver wants it.

    pip and conda take fmt==11.* and fmt=11.*, but it takes only "fmt 11.*" with a space.
    """
    return re.sub(r" *(?<![<>!~=])==? *(?=[\w.]*\*)", " ", spec)


def prefix(name: str, root: str, machines: Machines, licences: Sequence[str] = ()) -> Setup:
    """Return the setup that makes a folder with include, lib and bin known to CMake, pkg-config, the compiler and the tests."""
    include, lib = f"{root}/include", f"{root}/lib"
    paths = {
        "CMAKE_PREFIX_PATH": [root],
        "PKG_CONFIG_PATH": [f"{lib}/pkgconfig", f"{root}/share/pkgconfig"],
        "CPATH": [include],
        "LIBRARY_PATH": [lib],
    }
    paths |= {"INCLUDE": [include], "LIB": [lib]} if machines.on_windows else {}
    return Setup(
        paths=paths,
        last_on_path=[f"{root}/bin"],
        link_flags=[f'"-L{lib}"'] if machines.cross else [],  # a cross compiler does not read LIBRARY_PATH
        run_paths=[] if machines.for_windows else [lib],
        runtimes=[Runtime(name, [f"{root}/bin"] if machines.for_windows else [lib, f"{lib}64"], licences)],
    )


class Libraries(Packaged):
    name = "libraries"
    is_library = True
    settings = LibrariesSettings
    short_form = "packages"
    ranged = False
    follows_target = True

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        if not request.settings.packages:
            raise request.place.refuse("the list is empty.", 'Name a package, as in ["zlib"], or remove the key.')
        return [Pin("unsolved", request.inputs)]

    def files(self, version: str, request: Request, platform: str, policy: FeedPolicy) -> tuple[File, ...]:
        settings, windows = request.settings, "win-arm64" if request.arch == "arm64" else "win-64"
        target = windows if request.target == "windows" or platform.startswith("win") else platform
        try:
            found = store.channels.solve(settings.channel, list(map(_for_conda, settings.packages)), target)
        except Refused as error:
            raise request.place.refuse(error.cause, f"Check the names and ranges against {settings.channel}.") from None
        with suppress(Refused):  # CMake's find_package does without it
            together = [f"{file.name} =={file.version}" for file in found] if target == platform else []
            tool = store.channels.solve(settings.channel, ["pkg-config", *together], platform)
            found = tool if target == platform else (*found, *tool)
        return tuple(replace(file, platform=platform) for file in found if file.name != "ucrt")  # Windows has its own

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        """Return the completed pin, with a version that names each library that was asked for."""
        filled = super().fill(pin, request, platform, policy)
        versions = {file.name: file.version for file in reversed(filled.files)}
        return replace(filled, version="+".join(f"{name}-{versions[name]}" for name in _names(request.settings)))

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        return ToolInstall(
            self.name, pin.version, "conda", pin.files_for(machines.platform), for_windows=machines.cross
        )

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        setup = prefix(self.name, "@{libraries}/Library" if machines.for_windows else "@{libraries}", machines)
        setup = replace(setup, last_on_path=[*setup.last_on_path, "@{libraries}/bin"])  # a cross build's pkg-config
        if not (machines.for_windows and "gcc" in machines.settings):
            return setup
        names = " ".join(_names(machines.settings[self.name]))
        return replace(
            setup,
            checks=[Check("msvc-cxx", "@{libraries}", _CXX_FIX, pattern=names, warns=True, explains_failure=True)],
        )
