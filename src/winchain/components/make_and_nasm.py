"""GNU Make and the assembler NASM, from conda-forge."""

from winchain.components.packages import Conda
from winchain.config.pins import Pin
from winchain.toolchain.description import Machines


class _Program(Conda):
    banner_parts = 2

    def programs(self, pin: Pin, machines: Machines) -> str:
        return f"@{{{self.name}}}/{'Library/bin' if machines.on_windows else 'bin'}"


class Make(_Program):
    name = "make"
    banner = r"GNU Make ([\d.]+)"


class Nasm(_Program):
    name = "nasm"
    banner = r"NASM version ([\d.]+)"
