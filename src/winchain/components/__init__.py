"""One file per component: its releases, how it is installed, and what it gives a build."""

from collections.abc import Iterable

from winchain.components.apl import Apl
from winchain.components.archive import Archive
from winchain.components.cmake import CMake
from winchain.components.component import Component
from winchain.components.cuda import Cuda
from winchain.components.cudnn import Cudnn
from winchain.components.gcc import Gcc
from winchain.components.git import Git
from winchain.components.libraries import Libraries
from winchain.components.libuv import Libuv
from winchain.components.linux import Linux
from winchain.components.make_and_nasm import Make, Nasm
from winchain.components.meson import Meson
from winchain.components.mkl import Mkl
from winchain.components.msvc import MsvcComponent
from winchain.components.ninja import Ninja
from winchain.components.oneapi import OneApi
from winchain.components.python import Python
from winchain.components.requirements import Requirements
from winchain.components.sccache import Sccache
from winchain.components.vcpkg import Vcpkg
from winchain.components.vs import VisualStudio
from winchain.components.windows import Windows
from winchain.components.wine import WineComponent

# In the order of installation and of image layers: slow and stable first. Visual Studio precedes oneAPI, Python
# precedes the wheels, whose addresses its pip knows, and Git precedes vcpkg.
_KINDS = (
    *(Windows, Linux, VisualStudio, MsvcComponent, Cuda, Cudnn, OneApi, Apl, Gcc, WineComponent, Python, Mkl),
    *(Git, Libuv, Vcpkg, CMake, Ninja, Meson, Make, Nasm, Sccache, Libraries, Requirements),
)
BUILT_IN: dict[str, Component] = {kind.name: kind() for kind in _KINDS}


class _Components(dict[str, Component]):
    def __missing__(self, name: str) -> Component:
        """Return an archive for any other name, since a checked toolchain has no unknown components."""
        return Archive(name)


COMPONENTS = _Components(BUILT_IN)  # and the plug-ins of the file that was opened last


def in_order(names: Iterable[str]) -> list[str]:
    """Return the names in the order of installation. A toolchain's own archives come last."""
    given = set(names)
    return [*(name for name in COMPONENTS if name in given), *sorted(given.difference(COMPONENTS))]
