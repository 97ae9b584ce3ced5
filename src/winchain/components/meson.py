"""Meson, from its wheel. The toolchain's Python runs it."""

from dataclasses import replace

from winchain.components.packages import Wheels
from winchain.config.pins import Pin
from winchain.plan import Probe
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

COMMAND = ("python", "@{meson}/meson.py")
_SCRIPT = "import sys\n\nfrom mesonbuild import mesonmain\n\nsys.exit(mesonmain.main())\n"


class Meson(Wheels):
    name = "meson"
    notes = "https://mesonbuild.com/Release-notes.html"

    def probes(self, pin: Pin, machines: Machines) -> tuple[Probe, ...]:
        return (Probe(self.name, pin.version, r"\nVersion: (\S+)", file="@{meson}/meson-*.dist-info/METADATA"),)

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        return replace(super().install(pin, machines), made=(("meson.py", _SCRIPT),))
