"""Finds which of conda-forge's packages make up one of NVIDIA's CUDA releases.

Each part has a version of its own: CUDA 12.8.1 has nvcc 12.8.93. NVIDIA's manifests in winchain's index say which, and
so do the channel's metapackages, which also know the releases that are newer than the index.
"""

from collections import defaultdict
from collections.abc import Set
from functools import cache

from winchain import store
from winchain.components.releases import indexed
from winchain.components.windows_or_linux import CHANNEL, LINUX
from winchain.config.pins import File
from winchain.config.versions import series
from winchain.terminal import warn

NVCC = "cuda-nvcc-impl"
_RUNTIME = "cuda-cudart-dev"
# NVIDIA's name for each part, and the package that brings it with its headers.
_PACKAGES = {
    "cuda_nvcc": NVCC,
    "cuda_cudart": _RUNTIME,
    "cuda_cuobjdump": "cuda-cuobjdump",
    "cuda_nvml_dev": "cuda-nvml-dev",
    "cuda_nvrtc": "cuda-nvrtc-dev",
    "cuda_profiler_api": "cuda-profiler-api",
    **{f"lib{name}": f"lib{name}-dev" for name in ("cublas", "cufft", "curand", "cusolver", "cusparse", "nvjpeg")},
}
_DRIVER_STUBS = "cuda-driver-dev"


@cache
def _offered(package: str) -> set[str]:
    return store.channels.versions(CHANNEL, package, LINUX)


@cache
def _parts() -> dict[str, dict[str, str]]:
    """Return each release's packages, with their versions."""
    parts: dict[str, dict[str, str]] = defaultdict(dict)
    for metapackage in ("cuda-compiler", "cuda-libraries-dev", "cuda-toolkit"):
        for build in store.channels.builds(CHANNEL, metapackage, LINUX):
            for name, wanted in build.depends.items():
                parts[build.version][NVCC if name == "cuda-nvcc" else name] = wanted.removesuffix(".*").lstrip("=")
    for pin in indexed("cuda"):
        parts[pin.version] |= {_PACKAGES[file.name]: file.version or "" for file in pin.files if file.name in _PACKAGES}
    return parts


def releases() -> list[str]:
    """Return the CUDA releases whose own compiler and runtime the channel has."""
    return [
        release
        for release, parts in _parts().items()
        if parts.get(NVCC) in _offered(NVCC) and parts.get(_RUNTIME) in _offered(f"{_RUNTIME}_{LINUX}")
    ]


def solve(release: str, left_out: Set[str]) -> tuple[File, ...]:
    """Return a release's packages, except those that `left_out` names as NVIDIA does.

    Warn of any that the channel lacks.
    """
    parts = _parts()[release]
    wanted = {
        package: parts[package] for name, package in _PACKAGES.items() if name not in left_out and package in parts
    }
    wanted[_DRIVER_STUBS] = parts[_RUNTIME]
    specs = [f"{package} =={version}" for package, version in wanted.items() if version in _offered(package)]
    lacking = [package for package, version in wanted.items() if version not in _offered(package)]
    if lacking:
        warn(f"cuda {release} comes without {', '.join(lacking)}: {CHANNEL} lacks them for that release.")
    return store.channels.solve(CHANNEL, [*specs, f"cuda-version {series(release)}.*"], LINUX)
