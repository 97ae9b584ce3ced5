"""Lists the tools that a project's recipe brings along, for a mirror or a bill of materials."""

from contextlib import suppress

from winchain.components import toolchain
from winchain.config.pins import File
from winchain.errors import Refused
from winchain.lock.workspace import Selection
from winchain.recipes import helpers, planning


def files_of(selection: Selection) -> list[File]:
    """Return the files of the tools that its recipe brings along, on any of its toolchain's machines."""
    files = []
    for platform in toolchain.platforms(selection.toolchain):
        with suppress(Refused):  # it cannot be built there
            _, work = planning.plan(selection, platform, "build")
            files += [file for helper in work.helpers if helper.name in helpers.NAMES for file in helper.files]
    return files
