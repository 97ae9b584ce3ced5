"""Knows beforehand which settings Paddle's top CMakeLists.txt refuses or overrides on Windows."""

from collections.abc import Iterator, Mapping

from winchain.config.versions import within
from winchain.recipes.upstream.common import is_on

FEATURES = {"WITH_GPU": "WITH_GPU AND CUDNN_FOUND", "WITH_MKL": "WITH_MKL", "WITH_TENSORRT": "TENSORRT_FOUND"}
# The files of the first three in cmake/external/ have a build only for Linux. The last compiles through a shell script.
ONLY_ON_LINUX = ("WITH_OPENVINO", "WITH_CUSPARSELT", "WITH_MAGMA", "WITH_RECORD_BUILDTIME")
NOT_WITH_GPU = ("WITH_XPU", "WITH_XPU_KP", "WITH_XPU_XFT", "WITH_XPU_XRE5", "WITH_XPU_FFT", "WITH_ROCM")
SANITIZERS = ("Address", "Leak", "Memory", "Thread", "Undefined")
NOT_ON_WINDOWS = ("WITH_DISTRIBUTE", "WITH_NCCL", "WITH_CUDNN_FRONTEND", "WITH_CPP_DIST", "WITH_STRIP")
_PYTHONS = {"<3.1": "3.8", "<3.4": "3.9"}  # the oldest that these releases have wheels for
_XPU = ("WITH_XPU", "WITH_XPU_KP", "WITH_XPU_XFT")
_OTHER_PROCESSORS = ("WITH_ARM", "WITH_NV_JETSON", "WITH_SW", "WITH_LOONGARCH")
ONLY_WITH = {
    "WITH_MULTINODE_TESTING": ("WITH_TESTING",),
    "WITH_RCCL": ("WITH_ROCM",),
    **dict.fromkeys(("WITH_XPTI", "WITH_XPU_BKCL", "WITH_XPU_XRE5", "WITH_XPU_FFT"), _XPU),
}
OFF_WITH = {
    "WITH_SHARED_IR": ("ON_INFER",),
    "WITH_MKL": _OTHER_PROCESSORS,
    "WITH_XBYAK": (*_OTHER_PROCESSORS, "WITH_MIPS"),
    "WITH_AVX": ("WITH_ARM", "WITH_NV_JETSON"),
}


def switched_on(defines: Mapping[str, str]) -> set[str]:
    return {name for name, value in defines.items() if is_on(value)}


def conflicts(
    defines: Mapping[str, str], versions: Mapping[str, str], release: str | None
) -> Iterator[tuple[str, str]]:
    """Yield each conflict among these settings, as its cause and its way out."""
    on = switched_on(defines)
    python = next((least for releases, least in _PYTHONS.items() if release and within(release, releases)), "3.10")
    for name, least in {"cmake": "3.18", "python": python}.items():
        if not within(versions[name], f">={least}"):
            yield f"Paddle needs {name} {least} or newer.", f"Raise the toolchain's {name}."
    if not within(defines["PY_VERSION"], f">={python}"):
        yield f"Paddle needs PY_VERSION {python} or newer.", "Remove PY_VERSION, which follows the toolchain."
    for name in on.intersection(NOT_WITH_GPU) if "WITH_GPU" in on else ():
        yield (
            f"{name} cannot go with WITH_GPU.",
            "Remove it, or use a toolchain without cuda. In Paddle, XPU means Kunlun chips.",
        )
    for name in on.intersection(ONLY_ON_LINUX):
        yield f"Paddle has {name} only on Linux.", "Remove it."
    if "WITH_BRPC_RDMA" in on:
        yield "WITH_BRPC_RDMA needs WITH_DISTRIBUTE, which Windows forces off.", "Remove it."
    if "SANITIZER_TYPE" in on and defines.get("SANITIZER_TYPE", "Address") not in SANITIZERS:
        yield "Paddle would stop at this SANITIZER_TYPE without an error.", f"Choose from {', '.join(SANITIZERS)}."


def overridden(defines: Mapping[str, str]) -> Iterator[str]:
    on = switched_on(defines)
    yield from (f"On Windows, Paddle forces {name} off." for name in NOT_ON_WINDOWS if name in on)
    for name, needs in ONLY_WITH.items():
        if name in on and on.isdisjoint(needs):
            yield f"Without {needs[0]}, Paddle forces {name} off."
    for name, causes in OFF_WITH.items():
        yield from (f"With {cause}, Paddle forces {name} off." for cause in causes if {name, cause} <= on)
    if defines["CMAKE_BUILD_TYPE"] == "RelWithDebInfo":
        yield "Paddle gives RelWithDebInfo GCC's flags, which MSVC ignores. Use Release with debug-symbols = true."
