"""PyTorch's options, and the variables that they become. The toolchain decides the device and the BLAS."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from winchain.config.typed import Count, PathText
from winchain.config.versions import series, within
from winchain.errors import suggest
from winchain.recipes import cmake
from winchain.recipes.recipe import Build
from winchain.recipes.upstream import common

# The names that PyTorch's own builds give to ocloc. A step asks the installed ocloc as well.
XPU_TARGETS = "ats-m150 arl-h bmg bmg-g21 bmg-g31 dg2 lnl-m mtl mtl-h mtl-u ptl ptl-h ptl-u pvc xe-lpg xe2-hpg xe2-lpg"
_LINKERS = ("CMAKE_SHARED_LINKER_FLAGS", "CMAKE_MODULE_LINKER_FLAGS", "CMAKE_EXE_LINKER_FLAGS")
LIBUV = "@{build}/libuv"
# The variables of the environment that PyTorch gives to CMake, by tools/setup_helpers/cmake.py.
FORWARDED = ("BUILD_", "USE_", "CMAKE_")
_ALSO_FORWARDED = """
    ATEN_THREADING BLAS CAFFE2_USE_MSVC_STATIC_RUNTIME CUDA_HOST_COMPILER CUDA_NVCC_EXECUTABLE CUDA_SEPARABLE_COMPILATION
    CUDNN_INCLUDE_DIR CUDNN_LIBRARY CUDNN_ROOT EXPERIMENTAL_SINGLE_THREAD_POOL INSTALL_TEST INTEL_MKL_DIR INTEL_OMP_DIR
    MKLDNN_CPU_RUNTIME MKL_THREADING MSVC_Z7_OVERRIDE ONNX_ML ONNX_NAMESPACE OPENSSL_ROOT_DIR SELECTED_OP_LIST
    STATIC_DISPATCH_BACKEND TORCH_CUDA_ARCH_LIST TORCH_NVCC_FLAGS TORCH_XPU_ARCH_LIST TRACING_BASED WERROR WITH_BLAS
"""
_RENAMED = {"CUDNN_LIB_DIR": "CUDNN_LIBRARY", "USE_CUDA_STATIC_LINK": "CAFFE2_STATIC_LINK_CUDA"}


@dataclass(frozen=True)
class PyTorchOptions:
    kind: Literal["wheel", "editable", "libtorch"] = "wheel"
    build_type: Literal["Release", "Debug", "RelWithDebInfo"] = "Release"
    xpu_arch: tuple[str, ...] = ()
    cuda_arch: tuple[common.CudaArch, ...] = ()
    linker_flags: tuple[str, ...] = ()
    defines: cmake.Defines = field(default_factory=dict)
    targets: tuple[cmake.Target, ...] = ()
    job_memory_gb: Count | None = None
    timeout: Count | None = None
    cpp_tests: tuple[PathText, ...] | None = None  # c10's, with those for the device
    python_tests: tuple[PathText, ...] = ("test_numpy_interop.py",)
    test_filter: str | None = None
    test_timeout: Count = 3600


def device(build: Build[PyTorchOptions]) -> Literal["cuda", "xpu"] | None:
    if build.provided.cuda and build.provided.sycl:
        raise build.refuse("PyTorch is built for CUDA or for XPU, not both.", "Put cuda and oneapi in two toolchains.")
    return "cuda" if build.provided.cuda else "xpu" if build.provided.sycl else None


def cpp_tests(build: Build[PyTorchOptions]) -> tuple[str, ...]:
    """Return patterns for the C++ test programs. Those in c10/cuda/test and c10/xpu/test do not end in _test."""
    if build.options.cpp_tests is not None:
        return build.options.cpp_tests
    gpu = device(build)
    return ("c10_*_test", f"c10_{gpu}_*") if gpu else ("c10_*_test",)


def _xpu(build: Build[PyTorchOptions]) -> dict[str, str]:
    chosen = build.options.xpu_arch
    if device(build) != "xpu":
        if chosen:
            build.need("oneapi", because="xpu-arch")
        return {}
    for name in chosen:
        if name not in (known := XPU_TARGETS.split()):
            fix = f"{suggest(name, known)} For a newer GPU, set TORCH_XPU_ARCH_LIST in the project's env."
            raise build.refuse(f'"{name}" is not a known Intel GPU.', fix, "xpu-arch")
    release = series(build.versions["oneapi"])
    found = {
        "USE_XCCL": "0",
        "USE_ONEMKL": "1",
        # FindONEMKL.cmake in intel/torch-xpu-ops wants the SYCL libraries there, which only oneAPI's own MKL has.
        # The CPU's MKL comes through CMAKE_PREFIX_PATH, as in PyTorch's own builds.
        "MKLROOT": f"@{{oneapi}}/mkl/{release}",
        "Pti_DIR": f"@{{oneapi}}/{release}",  # Kineto requires it. This folder joins the parts of one release
    }
    return found | ({"TORCH_XPU_ARCH_LIST": ",".join(chosen)} if chosen else {})


def unfit_magma(build: Build[PyTorchOptions]) -> str | None:
    """Return a note if the locked MAGMA is for another CUDA or C runtime.

    Its name tells: magma_2.5.4_cuda126_release.7z.
    """
    if not {"magma", "cuda"} <= set(build.versions):
        return None
    name = build.pins["magma"].files[0].filename
    cuda = series(build.versions["cuda"]).replace(".", "")
    wanted = f"cuda{cuda}_{'debug' if build.options.build_type == 'Debug' else 'release'}"
    found = re.search(r"cuda\d+_(release|debug)", name)
    if found and found[0] != wanted:
        return f"MAGMA is left out: the toolchain has {name}, and this build needs the one for {wanted}."
    return None


def _cuda(build: Build[PyTorchOptions]) -> dict[str, str]:
    blackwell = ("10.0", "12.0") if within(build.versions.get("cuda", "0"), ">=12.8") else ()
    chosen = common.cuda_architectures(build, build.options.cuda_arch, ("7.5", "8.0", "8.6", "9.0", *blackwell))
    if not chosen:
        return {}
    env = {
        "TORCH_CUDA_ARCH_LIST": ";".join(chosen),
        "TORCH_NVCC_FLAGS": "-Xfatbin -compress-all",  # a DLL cannot be larger than 2 GB
        "USE_CUDNN": str(int("cudnn" in build.versions)),
    }
    if "magma" in build.versions:
        env |= {"USE_MAGMA": "0"} if unfit_magma(build) else {"USE_MAGMA": "1", "MAGMA_HOME": "@{magma}"}
    if "cudnn" in build.versions:
        env |= {
            "CUDNN_ROOT_DIR": "@{cudnn}",
            "CUDNN_INCLUDE_DIR": "@{cudnn}/include",
            "CUDNN_LIB_DIR": "@{cudnn}/lib/x64",
        }
    return env


def _blas(build: Build[PyTorchOptions]) -> dict[str, str]:
    given = {**build.env, **cmake.untyped(cmake.spelt(build.options.defines))}
    if any(re.search(r"armpl\w*_mp", value) for value in given.values()):
        raise build.refuse(
            "APL's _mp libraries bring a second OpenMP runtime, which gives wrong numbers and no error.",
            "Link armpl_lp64, as PyTorch does by itself.",
        )
    if "BLAS" in given:
        return {}
    if not build.provided.blas:
        build.need("apl" if build.machines.arch == "arm64" else "mkl", because="PyTorch's BLAS")
    return {"BLAS": build.provided.blas[0], "USE_LAPACK": "1"}


def variables(build: Build[PyTorchOptions]) -> dict[str, str]:
    """Return the variables that PyTorch passes from the environment to CMake."""
    options, gpu = build.options, device(build)
    # https://github.com/pytorch/pytorch/issues/134989
    flags = " ".join(("/FORCE:MULTIPLE", *options.linker_flags) if gpu == "xpu" else options.linker_flags)
    return {
        "CMAKE_GENERATOR": "Ninja",
        "MAX_JOBS": "@{jobs}",
        "DEBUG": str(int(options.build_type == "Debug")),
        "REL_WITH_DEB_INFO": str(int(options.build_type == "RelWithDebInfo")),
        "USE_CUDA": str(int(gpu == "cuda")),
        "USE_XPU": str(int(gpu == "xpu")),
        "USE_DISTRIBUTED": str(int("libuv" in build.versions)),
        "USE_NCCL": "0",  # otherwise it clones NCCL, which has no use on Windows
        "USE_MPI": "0",  # otherwise it takes the machine's MS-MPI, which no pin names
        "USE_SYSTEM_LIBS": "OFF",  # with any value, setup.py does not demand the submodules that are not used
        "BUILD_TEST": "1",  # whatever the options for tests say, so that they change nothing in the build
        "INSTALL_TEST": "0",
        **({"libuv_ROOT": LIBUV} if "libuv" in build.versions else {}),
        **(dict.fromkeys(_LINKERS, flags) if flags else {}),
        **_xpu(build),
        **_cuda(build),
        **_blas(build),
        **common.old_submodules(build),
    }


def for_cmake(env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that CMake gets for those of the environment. It reads the generator's name there itself."""
    names = {*_ALSO_FORWARDED.split(), *_RENAMED}
    wanted = (name for name in env if name in names or (name.startswith(FORWARDED) and name != "CMAKE_GENERATOR"))
    return {_RENAMED.get(name, name): env[name] for name in wanted}
