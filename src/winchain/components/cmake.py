"""CMake, from the wheels of its Python distribution, which cover every platform alike."""

from dataclasses import replace

from winchain.components.packages import Wheels
from winchain.config.pins import Pin
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

PROGRAM = "@{cmake}/cmake/data/bin/cmake@{exe}"


class CMake(Wheels):
    name = "cmake"
    notes = "https://cmake.org/cmake/help/latest/release/index.html"
    banner = r"version ([\d.]+)"

    def programs(self, pin: Pin, machines: Machines) -> str:
        return PROGRAM.rpartition("/")[0]

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        return replace(super().install(pin, machines), companions=("@{cmake}/cmake/data/bin/ctest@{exe}",))
