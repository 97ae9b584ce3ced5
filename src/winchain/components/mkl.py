"""Intel's MKL, from Intel's own wheels."""

from dataclasses import dataclass, replace

from winchain.components.component import FeedPolicy, Proof, Request, Versioned
from winchain.components.packages import Wheels
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.plan import Probe, Runtime
from winchain.toolchain.description import Machines, Setup

# MKL loads its threading and its kernels when it starts.
_PARTS = ["mkl_core.*", "mkl_sequential.*", "mkl_intel_thread.*", "mkl_def.*", "mkl_mc*", "mkl_avx*", "mkl_vml_*"]
LOADS = {
    "mkl_*.dll": " ".join([*_PARTS, "libiomp5md.dll"]),
    "libmkl_core.so*": " ".join(f"lib{part}" for part in _PARTS[3:]),
    "libmkl_rt.so*": " ".join([*(f"lib{part}" for part in _PARTS[:3]), "libmkl_intel_*lp64.*", "libiomp5.so"]),
}
_LICENCES = [
    *(f"@{{mkl}}/{package}-*.dist-info/**/LICENSE*" for package in ("mkl", "intel_openmp", "tbb")),
    "@{mkl}/**/share/doc/*/licensing/**/*",
]


@dataclass(frozen=True)
class MklSettings(Versioned):
    static: bool = False


def _root(machines: Machines) -> str:
    return "@{mkl}/Library" if machines.for_windows else "@{mkl}"


class Mkl(Wheels):
    name = "mkl"
    is_library = True
    notes = "https://www.intel.com/content/www/us/en/developer/articles/release-notes/onemkl-release-notes.html"
    settings = MklSettings
    disk = 2
    follows_target = True
    dll_names = "mkl_*.dll libiomp*.dll libimalloc.dll tbb*.dll"

    def requirements(self, request: Request) -> list[str]:
        return ["mkl-static", "mkl-include"] if request.settings.static else ["mkl-devel"]

    def wheel_platform(self, request: Request, platform: str) -> str:
        return "win-64" if request.target == "windows" else platform

    def files(self, version: str, request: Request, platform: str, policy: FeedPolicy) -> tuple[File, ...]:
        files = super().files(version, request, platform, policy)
        return tuple(replace(file, platform=None) for file in files) if request.target == "windows" else files

    def probes(self, pin: Pin, machines: Machines) -> tuple[Probe, ...]:
        header = f"{_root(machines)}/include/mkl_version.h"
        return (Probe("mkl", series(pin.version, 1), r"define __INTEL_MKL__ +(\d+)", file=header),)

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        root = _root(machines)
        paths = {"CMAKE_PREFIX_PATH": [root]}
        if machines.on_windows:
            paths |= {"PATH": [f"{root}/bin"], "LIB": [f"{root}/lib"], "INCLUDE": [f"{root}/include"]}
        folder = f"{root}/bin" if machines.for_windows else f"{root}/lib"
        runtime = Runtime(self.name, [folder], _LICENCES, large=True, loads=LOADS)
        run_paths = []
        if not machines.for_windows:
            paths["LIBRARY_PATH"] = run_paths = [folder]
        return Setup(env={"MKLROOT": root}, paths=paths, run_paths=run_paths, runtimes=[runtime], blas=["MKL"])

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        root = _root(machines)
        if any(file.name == "mkl-static" for file in pin.files):
            layers = ("mkl_intel_lp64", "mkl_sequential", "mkl_core")
            # GNU ld reads an archive once, and these need each other.
            names = (
                [f"{name}.lib" for name in layers] if machines.for_windows else [f"lib{name}.a" for name in layers * 3]
            )
            libraries = [f"{root}/lib/{name}" for name in names]
        else:  # the Linux wheels have no libmkl_rt.so without a number
            libraries = [f"{root}/lib/mkl_rt.lib" if machines.for_windows else f"@{{glob}}{root}/lib/libmkl_rt.so.*"]
        flags = [] if machines.for_windows else [f"-Wl,-rpath,{root}/lib"]
        # The wheels count their patches apart from the library's.
        return [Proof("mkl", "mkl.cpp", series(pin.version), None, flags, [f"{root}/include"], libraries)]
