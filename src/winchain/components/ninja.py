"""Ninja, from the wheels of its Python distribution."""

from winchain.components.packages import Wheels
from winchain.config.pins import Pin
from winchain.config.versions import order
from winchain.toolchain.description import Machines


class Ninja(Wheels):
    name = "ninja"
    notes = "https://github.com/ninja-build/ninja/releases"
    banner, banner_parts = r"(\d+\.\d+\.\d+)", 2

    def programs(self, pin: Pin, machines: Machines) -> str:
        return "@{ninja}/scripts" if order(pin.version) >= order("1.11.1.2") else "@{ninja}/ninja/data/bin"
