"""cuDNN. Each release has one build per CUDA major version."""

import re

from winchain import store
from winchain.components import nvidia
from winchain.components.component import Proof, Request
from winchain.components.cuda import NVCC
from winchain.components.feeds import Redist
from winchain.components.windows_or_linux import CHANNEL, LINUX
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.plan import Probe, Runtime
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup

_CUDA_MAJORS = (12, 13)  # that have wheels for Windows


class Cudnn(nvidia.Nvidia):
    name = "cudnn"
    is_library = True
    notes = "https://docs.nvidia.com/deeplearning/cudnn/backend/latest/release-notes.html"
    licence = "NVIDIA's License Agreement for Software Development Kits, with its cuDNN supplement"
    disk = 2
    more_facts = ("cudnn-cuda",)
    dll_names = "cudnn*.dll"
    feed = Redist("cudnn", ["cudnn"])

    def facts(self, pin: Pin) -> dict[str, str]:
        return {"cudnn": pin.version} | ({"cudnn-cuda": pin.variant.removeprefix("cuda")} if pin.variant else {})

    def wheel_releases(self, request: Request) -> list[Pin]:
        return [
            Pin(release, variant=f"cuda{major}")
            for major in _CUDA_MAJORS
            for release in nvidia.published(f"nvidia-cudnn-cu{major}")
        ]

    def wheel_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        """Return cuDNN's own wheel without its dependencies, because cuBLAS has to be that of the locked CUDA."""
        package = f"nvidia-cudnn-cu{self.facts(pin)['cudnn-cuda']}"
        files = nvidia.solve(f"{package}=={nvidia.published(package)[pin.version]}", request)
        return tuple(file for file in files if file.name == package)

    def linux_releases(self) -> list[Pin]:
        return [
            Pin(series(build.version, 3), variant=f"cuda{major[0]}")
            for build in store.channels.builds(CHANNEL, "cudnn", LINUX)
            if (major := re.search(r"\d+", build.depends.get("cuda-version", "")))
        ]

    def linux_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        """Return only cuDNN's own packages, because cuBLAS and NVRTC have to be those of the locked CUDA."""
        specs = [f"cudnn {pin.version}.*", f"cuda-version {self.facts(pin)['cudnn-cuda']}.*"]
        return tuple(file for file in store.channels.solve(CHANNEL, specs, LINUX) if "cudnn" in (file.name or ""))

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        header = "@{cudnn}/include/cudnn_version.h"
        probes = (Probe("cudnn", series(pin.version, 1), r"define CUDNN_MAJOR (\d+)", file=header),)
        if machines.on_windows:
            renames = nvidia.WHEEL_RENAMES if nvidia.is_from_wheels(pin) else (("^[^/]+/", ""),)
            return ToolInstall(self.name, pin.version, "archives", pin.files, renames, probes=probes)
        return ToolInstall(self.name, pin.version, "conda", pin.files, probes=probes)

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        env, paths = {"CUDNN_ROOT": "@{cudnn}"}, {"CMAKE_PREFIX_PATH": ["@{cudnn}"]}
        folders = ["@{cudnn}/bin", "@{cudnn}/bin/x64"] if machines.on_windows else ["@{cudnn}/lib"]
        runtimes = [
            Runtime(
                self.name,
                folders,
                nvidia.licences(self.name),
                large=True,
                loads={"cudnn*": "cudnn* cublaslt64*.dll nvrtc64_*_0.dll", "libcudnn*": "libcudnn*.so.?"},
            )
        ]
        if machines.on_windows:
            lacking = {"@{cudnn}/bin": "@{cudnn}/lib/x64"} if nvidia.is_from_wheels(pin) else {}
            paths |= {"PATH": folders, "LIB": ["@{cudnn}/lib/x64"], "INCLUDE": ["@{cudnn}/include"]}
            return Setup(env, paths, runtimes=runtimes, import_libraries=lacking)
        return Setup(env, {"LIBRARY_PATH": folders, **paths}, run_paths=folders, runtimes=runtimes)

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        library = "@{glob}@{cudnn}/lib/**/cudnn.lib" if machines.on_windows else "@{cudnn}/lib/libcudnn.so"
        includes = ["@{cudnn}/include"]
        return [Proof("cudnn", "cudnn.cu", pin.version, NVCC, includes=includes, libraries=[library], gpu="cuda")]
