"""The Python that carries out a plan under Wine, in a container and on a host.

winchain pins one of its own, so that a C project need not name any. A toolchain's own Python serves in its place if it is
new enough, which spares a download.
"""

from collections.abc import Mapping
from dataclasses import replace

from winchain.components import COMPONENTS, releases
from winchain.config.pins import Pin
from winchain.config.versions import within
from winchain.errors import Refused
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

VERSIONS = ">=3.11"


def pin(pins: Mapping[str, Pin]) -> Pin:
    locked = pins.get("python")
    return locked if locked and within(locked.version, VERSIONS) else releases.indexed("runner")[0]


def install(pins: Mapping[str, Pin], machines: Machines) -> ToolInstall:
    chosen = pin(pins)
    if chosen is not pins.get("python") and not chosen.files_for(machines.platform):
        raise Refused(
            f"winchain has no Python of its own for {machines.platform}, and needs one there.",
            'Add python = "3.12.*" to the toolchain, and run `winchain lock`.',
        )
    found = COMPONENTS["python"].install(chosen, machines)
    assert found
    return replace(found, for_windows=machines.on_windows)
