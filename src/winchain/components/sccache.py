"""The compiler cache: Mozilla's build on Windows, and conda-forge's elsewhere."""

from dataclasses import replace

from winchain.components.feeds import Winget
from winchain.components.packages import Conda
from winchain.config.pins import Pin
from winchain.config.versions import within
from winchain.toolchain.description import Machines, Setup

# The variables of sccache's back ends: https://github.com/mozilla/sccache/blob/main/docs/Configuration.md
_BACK_ENDS = ("SCCACHE_*", "AWS_*", "ACTIONS_RESULTS_URL", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_CACHE_*")


class Sccache(Conda):
    name = "sccache"
    notes = "https://github.com/mozilla/sccache/releases/tag/v{}"
    feed = Winget({"Mozilla.sccache": "*"}, ["x64", "arm64"], per_platform=True)
    feed_platforms = ("win-64", "win-arm64")
    renames = (("^[^/]+/", ""),)
    banner = r"sccache (\S+)"

    def programs(self, pin: Pin, machines: Machines) -> str:
        return "@{sccache}" if machines.on_windows else "@{sccache}/bin"

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        env = {"SCCACHE_IDLE_TIMEOUT": "0"}
        env["SCCACHE_DIRECT"] = "false"  # that mode overlooks a new header that hides another
        # Parallel runs of nvcc race for their temporary files on Windows (pytorch/pytorch#25393).
        # Since mozilla/sccache#2247 and #2300, each has a folder of its own.
        if not machines.on_windows or within(pin.version, ">=0.9.1"):
            env["CMAKE_CUDA_COMPILER_LAUNCHER"] = "sccache"
        return replace(super().setup(pin, machines), env=env, cache_env=_BACK_ENDS, compiler_cache=True)
