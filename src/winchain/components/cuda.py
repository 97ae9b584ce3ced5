"""The CUDA toolkit, from NVIDIA's archives: no installer and no driver."""

from winchain.components.component import Setup, Site
from winchain.components.feeds import Redist
from winchain.components.releases import Vendor
from winchain.config.pins import Pin
from winchain.config.versions import series
from winchain.runner.plan import Probe
from winchain.store.tools import Install

_PARTS = """
    cuda_nvcc cuda_cccl cccl cuda_crt cuda_cudart cuda_cuobjdump cuda_cupti cuda_nvdisasm cuda_nvml_dev
    cuda_nvprune cuda_nvrtc cuda_nvtx cuda_profiler_api libcublas libcufft libcurand libcusolver libcusparse
    libnvfatbin libnvjitlink libnvjpeg libnvptxcompiler libnvvm visual_studio_integration
"""
# With MSBuild's files under extras/, CMake's `-T cuda=<folder>` works, and Visual Studio stays untouched.
_RENAMES = (("^[^/]+/", ""), ("^visual_studio_integration/", "extras/visual_studio_integration/"))


def _probe(pin: Pin) -> Probe:
    nvcc = next((file.version for file in pin.files if file.name == "cuda_nvcc"), None)
    return Probe("nvcc", nvcc or series(pin.version), r", V([\d.]+)", ("@{cuda}/bin/nvcc.exe", "--version"))


class Cuda(Vendor):
    name = "cuda"
    compiler = True
    licence = "https://docs.nvidia.com/cuda/eula/"
    disk = 6
    feed = Redist("cuda", _PARTS.split())

    def install(self, pin: Pin, site: Site) -> Install:
        return Install(self.name, pin.version, "archives", pin.files, _RENAMES, probes=(_probe(pin),))

    def setup(self, pin: Pin, site: Site) -> Setup:
        env = {"CUDA_PATH": "@{cuda}", f"CUDA_PATH_V{series(pin.version).replace('.', '_')}": "@{cuda}"}
        flags = {
            "nvcc-msvc": "-allow-unsupported-compiler",
            "stl-cuda": "-D_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH",
        }
        if waived := [flag for rule, flag in flags.items() if rule in site.waived]:
            env["NVCC_APPEND_FLAGS"] = " ".join(waived)
        paths = {"PATH": ["@{cuda}/bin", "@{cuda}/bin/x64"], "LIB": ["@{cuda}/lib/x64", "@{cuda}/lib"]}
        return Setup(env, paths, probes=[_probe(pin)])
