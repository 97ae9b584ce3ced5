"""This machine."""

from collections.abc import Mapping

from winchain.agent.runner import machine
from winchain.agent.runner.execute import execute
from winchain.agent.runner.prompt import interact
from winchain.components import toolchain
from winchain.config.model import Toolchain
from winchain.config.pins import Pin
from winchain.flags import Flags
from winchain.plan import Folders, Result
from winchain.store import places, tools, trees
from winchain.targets.installing import licences
from winchain.targets.target import Job, Target


def unpack_tools(wanted: Toolchain, pins: Mapping[str, Pin], flags: Flags, platform: str) -> None:
    """Install a toolchain's components, except those with an installer.

    Those change the machine, which only `provision` may do.
    """
    installs = toolchain.installs_here(wanted, pins, platform)
    for install in installs:
        if install.tree:
            trees.verify(install.tree, install.name)
    absent = [install for install in installs if install.kind != "installer" and not tools.is_intact(install)]
    licences.require((install.name for install in absent), flags.accept_licenses)
    for install in absent:
        tools.ensure(install, flags.offline)


class Local(Target):
    name = "local"
    is_here = True

    def platform(self, wanted: Toolchain, pins: Mapping[str, Pin]) -> str:
        return machine.platform()

    def _folders(self, job: Job) -> Folders:
        assert job.source
        unpack_tools(job.selection.toolchain, job.selection.pins, job.flags, machine.platform())
        return Folders(job.source, job.scratch, job.results.folder, places.tools(), job.attached)

    def run(self, job: Job) -> Result:
        return execute(job.plan, self._folders(job), job.write, results=job.results, source=job.facts)

    def shell(self, job: Job) -> int:
        return interact(job.plan, self._folders(job))

    command = shell
