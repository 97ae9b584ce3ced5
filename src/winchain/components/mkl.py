"""Intel's MKL, from Intel's own wheels."""

from dataclasses import dataclass, replace

from winchain.components.component import Reach, Request, Setup, Site, Versioned
from winchain.components.packages import Wheels
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.runner.plan import Probe


@dataclass(frozen=True)
class Settings(Versioned):
    static: bool = False


def _root(site: Site) -> str:
    return "@{mkl}/Library" if site.for_windows else "@{mkl}"


class Mkl(Wheels):
    name = "mkl"
    settings = Settings
    disk = 2

    def requirements(self, request: Request) -> list[str]:
        return ["mkl-static", "mkl-include"] if request.settings.static else ["mkl-devel"]

    def wheel_platform(self, request: Request, platform: str) -> str:
        return "win-64" if request.target == "windows" else platform

    def files(self, version: str, request: Request, platform: str, reach: Reach) -> tuple[File, ...]:
        files = super().files(version, request, platform, reach)
        return tuple(replace(file, platform=None) for file in files) if request.target == "windows" else files

    def probes(self, pin: Pin, site: Site) -> tuple[Probe, ...]:
        header = f"{_root(site)}/include/mkl_version.h"
        return (Probe("mkl", series(pin.version, 1), r"define __INTEL_MKL__ +(\d+)", file=header),)

    def setup(self, pin: Pin, site: Site) -> Setup:
        root = _root(site)
        paths = {"CMAKE_PREFIX_PATH": [root]}
        if site.on_windows:
            paths |= {"PATH": [f"{root}/bin"], "LIB": [f"{root}/lib"], "INCLUDE": [f"{root}/include"]}
        return Setup(env={"MKLROOT": root}, paths=paths, dlls=[f"{root}/bin"])
