"""The CUDA toolkit, with no installer and no driver: NVIDIA's archives or wheels on Windows, and its packages on Linux."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

from winchain.components import cuda_packages, gcc, nvidia
from winchain.components.component import Presence, Proof, Request
from winchain.components.facts import MachineFacts
from winchain.components.feeds import Redist
from winchain.config.pins import File, Pin
from winchain.config.versions import order, series, within
from winchain.plan import Probe, Runtime
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Compiler, Machines, Setup

Library = Literal["cublas", "cufft", "curand", "cusolver", "cusparse", "nvjpeg"]
NVCC = Compiler("nvcc", "nvcc", "nvcc")
_PARTS = """
    cuda_nvcc cuda_cccl cccl cuda_crt cuda_cudart cuda_cuobjdump cuda_cupti cuda_nvdisasm cuda_nvml_dev
    cuda_nvprof cuda_nvprune cuda_nvrtc cuda_nvtx cuda_profiler_api libcublas libcufft libcurand libcusolver libcusparse
    libnvfatbin libnvjitlink libnvjpeg libnvptxcompiler libnvvm visual_studio_integration
"""
# With MSBuild's files under extras/, CMake's `-T cuda=<folder>` works, and Visual Studio stays untouched.
_RENAMES = (("^[^/]+/", ""), ("^visual_studio_integration/", "extras/visual_studio_integration/"))
# The extras of NVIDIA's package cuda-toolkit, which names the wheels of one release.
_WHEEL_PARTS = "cccl crt cudart cupti nvcc nvfatbin nvjitlink nvml nvptxcompiler nvrtc nvtx nvvm profiler"
_WHEELS_WITH_NVCC = ">=13"
_LINUX_ROOT = "@{cuda}/targets/x86_64-linux"
# From the table on minor version compatibility in CUDA's release notes.
_WINDOWS_DRIVERS = {11: "452.39", 12: "528.33", 13: "580"}
_LINUX_DRIVERS = {12: "525.60.13", 13: "580"}
_WAIVERS = {
    "nvcc-msvc": "-allow-unsupported-compiler",
    "nvcc-gcc": "-allow-unsupported-compiler",
    "stl-cuda": "-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH",
}


@dataclass(frozen=True)
class CudaSettings(nvidia.NvidiaSettings):
    libraries: tuple[Library, ...] = get_args(Library)


def _left_out(request: Request) -> set[str]:
    """Return NVIDIA's names of the libraries that the user did not choose. cuSOLVER brings two others with it."""
    chosen = set(request.settings.libraries)
    if "cusolver" in chosen:
        chosen |= {"cublas", "cusparse"}
    return {f"lib{name}" for name in get_args(Library) if name not in chosen}


def _nvcc_version(pin: Pin) -> str:
    versions = (
        file.version for file in pin.files if file.name in ("cuda_nvcc", "nvidia-cuda-nvcc", cuda_packages.NVCC)
    )
    return next(versions, None) or series(pin.version)


def _probe(pin: Pin, machines: Machines) -> Probe:
    nvcc = "@{cuda}/bin/nvcc.exe" if machines.on_windows else "@{cuda}/bin/nvcc"
    return Probe("nvcc", _nvcc_version(pin), r", V([\d.]+)", (nvcc, "--version"))


class Cuda(nvidia.Nvidia):
    name = "cuda"
    is_library = True
    notes = "https://docs.nvidia.com/cuda/archive/{}/cuda-toolkit-release-notes/index.html"
    settings = CudaSettings
    compiler = True
    chosen_first = True
    licence = "https://docs.nvidia.com/cuda/eula/"
    disk = 6
    dll_names = (
        "cudart64*.dll cublas*.dll cufft*.dll curand*.dll cusolver*.dll cusparse*.dll cupti*.dll nvrtc*.dll "
        "nvjitlink*.dll nvjpeg*.dll nvfatbin*.dll nvtoolsext*.dll"
    )
    numbering = "With wheels = true they start at 13.0: earlier wheels have no nvcc."
    feed = Redist("cuda", _PARTS.split(), {"cuda_nvprof": "cuda_profiler_api"})  # for cuda_profiler_api.h

    def adapt(self, release: Pin, request: Request) -> Pin:
        left_out = _left_out(request)
        return replace(release, files=tuple(file for file in release.files if file.name not in left_out))

    def wheel_releases(self, request: Request) -> list[Pin]:
        return [Pin(release) for release in nvidia.published("cuda-toolkit") if within(release, _WHEELS_WITH_NVCC)]

    def wheel_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        libraries = [name for name in get_args(Library) if f"lib{name}" not in _left_out(request)]
        extras = ",".join([*_WHEEL_PARTS.split(), *libraries])
        version = nvidia.published("cuda-toolkit")[pin.version]
        files = nvidia.solve(f"cuda-toolkit[{extras}]=={version}", request)
        return tuple(file for file in files if file.name != "cuda-toolkit")

    def linux_releases(self) -> list[Pin]:
        return [Pin(version) for version in cuda_packages.releases()]

    def linux_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        return cuda_packages.solve(pin.version, _left_out(request))

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        probes = (_probe(pin, machines),)
        if machines.on_windows:
            renames = nvidia.WHEEL_RENAMES if nvidia.is_from_wheels(pin) else _RENAMES
            return ToolInstall(self.name, pin.version, "archives", pin.files, renames, probes=probes)
        return ToolInstall(self.name, pin.version, "conda", pin.files, probes=probes)

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        setup = _on_windows(pin) if machines.on_windows else _on_linux(machines)
        waived = dict.fromkeys(flag for rule, flag in _WAIVERS.items() if rule in machines.waived)
        env = {"NVCC_APPEND_FLAGS": " ".join(waived)} if waived else {}
        return replace(
            setup, env={**setup.env, **env}, probes=[_probe(pin, machines)], cuda=replace(NVCC, version=pin.version)
        )

    def presence(self, pin: Pin, install: ToolInstall, facts: MachineFacts) -> Presence:
        own = super().presence(pin, install, facts)
        return replace(own, found=[*own.found, *(f"{version} (not winchain's)" for version in facts.other_cuda)])

    def least_driver(self, pin: Pin, machines: Machines) -> str | None:
        return (_WINDOWS_DRIVERS if machines.on_windows else _LINUX_DRIVERS).get(order(pin.version).major)

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        # With machine code for every GPU, it also runs on a driver that is too old for this release's PTX.
        flags = ["-arch=all-major"] if within(pin.version, ">=11.5") else []
        return [Proof("cuda", "cuda.cu", _nvcc_version(pin), NVCC, flags, gpu="cuda")]


def _on_windows(pin: Pin) -> Setup:
    folders = ["@{cuda}/bin", "@{cuda}/bin/x64"]
    return Setup(
        env={
            "CUDA_PATH": "@{cuda}",
            f"CUDA_PATH_V{series(pin.version).replace('.', '_')}": "@{cuda}",
            # Otherwise nvcc calls vcvars64.bat itself, which chooses the newest toolset and SDK.
            "NVCC_PREPEND_FLAGS": "--use-local-env",
        },
        # CUPTI's archive has its DLLs in lib.
        paths={
            "PATH": [*folders, "@{cuda}/lib", "@{cuda}/lib/x64"],
            "LIB": ["@{cuda}/lib/x64", "@{cuda}/lib"],
        },
        runtimes=[Runtime("cuda", folders, nvidia.licences("cuda"), large=True, loads={"nvrtc*": "nvrtc-builtins*"})],
        import_libraries={"@{cuda}/bin/x64": "@{cuda}/lib/x64"} if nvidia.is_from_wheels(pin) else {},
    )


def _on_linux(machines: Machines) -> Setup:
    host = f"@{{gcc}}/bin/{gcc.triple(machines)}-g++"  # nvcc would take the system's gcc
    return Setup(
        env={
            "CUDA_PATH": "@{cuda}",
            "CUDA_HOME": "@{cuda}",
            "CUDACXX": "@{cuda}/bin/nvcc",  # through its link below targets/, it finds no headers
            "CUDAHOSTCXX": host,
            "NVCC_PREPEND_FLAGS": f"-ccbin={host}",
        },
        paths={"PATH": ["@{cuda}/bin"], "LIBRARY_PATH": [f"{_LINUX_ROOT}/lib"], "CPATH": [f"{_LINUX_ROOT}/include"]},
        run_paths=[f"{_LINUX_ROOT}/lib"],
        runtimes=[Runtime("cuda", [f"{_LINUX_ROOT}/lib"], large=True, loads={"libnvrtc.*": "libnvrtc-builtins.*"})],
    )
