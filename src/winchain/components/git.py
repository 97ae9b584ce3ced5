"""Git, for builds that clone: MinGit on Windows, and conda-forge's elsewhere."""

from dataclasses import replace

from winchain.components.feeds import Winget
from winchain.components.packages import Conda
from winchain.config.pins import Pin
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup


class Git(Conda):
    name = "git"
    notes = "https://github.com/git-for-windows/git/releases"
    feed = Winget({"Git.MinGit": "*"}, ["x64", "arm64"], per_platform=True)
    feed_platforms = ("win-64", "win-arm64")
    banner = r"version (\d+\.\d+\.\d+)"

    def programs(self, pin: Pin, machines: Machines) -> str:
        return "@{git}/cmd" if machines.on_windows else "@{git}/bin"

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        long_paths = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.longpaths", "GIT_CONFIG_VALUE_0": "true"}
        return replace(super().setup(pin, machines), env=long_paths)

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        long_paths = (self.programs(pin, machines) + "/git@{exe}", "config", "--system", "core.longpaths", "true")
        return replace(super().install(pin, machines), commands=(long_paths,) if machines.on_windows else ())
