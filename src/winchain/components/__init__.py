"""One file per component: its releases, how it is installed, and what it adds to the environment."""

from winchain.components.apl import Apl
from winchain.components.cmake import CMake
from winchain.components.component import Component
from winchain.components.cuda import Cuda
from winchain.components.cudnn import Cudnn
from winchain.components.gcc import Gcc
from winchain.components.git import Git
from winchain.components.libuv import Libuv
from winchain.components.linux import Linux
from winchain.components.mkl import Mkl
from winchain.components.ninja import Ninja
from winchain.components.oneapi import OneApi
from winchain.components.python import Python
from winchain.components.requirements import Requirements
from winchain.components.sccache import Sccache
from winchain.components.vcpkg import Vcpkg
from winchain.components.vs import VisualStudio
from winchain.components.windows import Windows

# In the order of installation and of image layers: slow and stable first. Visual Studio precedes oneAPI,
# Python precedes the wheels, whose addresses its pip knows, and Git precedes vcpkg.
COMPONENTS: dict[str, Component] = {
    kind.name: kind()
    for kind in (
        *(Windows, Linux, VisualStudio, Cuda, Cudnn, OneApi, Apl, Gcc, Python, Mkl),
        *(Git, Libuv, Vcpkg, CMake, Ninja, Sccache, Requirements),
    )
}
