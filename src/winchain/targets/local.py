"""This machine."""

from winchain.components import toolchain
from winchain.runner import machine
from winchain.runner.execute import Folders, execute
from winchain.runner.plan import Result
from winchain.store import places, tools
from winchain.targets.target import Job, to_screen


class Local:
    name = "local"
    image: str | None = None
    clones = False

    def platform(self) -> str:
        return machine.platform()

    def run(self, job: Job) -> Result:
        assert job.source
        selection = job.selection
        for install in toolchain.installs(
            selection.pins, toolchain.site(selection.toolchain, self.platform())
        ):
            if install.kind != "installer":  # those change the machine, which is `provision`'s to do
                tools.ensure(install, job.offline)
        work = places.work(job.workspace.root, selection.name)
        return execute(job.plan, Folders(job.source, work, job.out, places.tools()), to_screen)
