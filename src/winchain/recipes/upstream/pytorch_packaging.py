"""Makes a PyTorch build usable on another machine, by giving it its version, its requirements and its DLLs.

After .ci/pytorch/windows/ and cmake/PostBuildSteps.cmake in pytorch/pytorch.
"""

from winchain.config.versions import series
from winchain.recipes.recipe import Build
from winchain.recipes.upstream import required_features
from winchain.recipes.upstream.common import is_on
from winchain.recipes.upstream.pytorch_settings import LIBUV, PyTorchOptions, device

_XPU_RUNTIME = """
    dpcpp-cpp-rt intel-cmplr-lib-rt intel-cmplr-lib-ur intel-cmplr-lic-rt intel-opencl-rt intel-openmp intel-sycl-rt
    mkl onemkl-sycl-blas onemkl-sycl-dft onemkl-sycl-lapack onemkl-sycl-rng onemkl-sycl-sparse
"""
_BLAS = {"MKL": "MKL_FOUND", "APL": "APL_FOUND"}
_INSTALL = """\
  file(GLOB dlls {})
  install(FILES ${{dlls}} DESTINATION lib)
"""
# BUILD_TEST adds hundreds of programs to the default target. The test phase builds those that it runs.
_WITHOUT_TESTS = """\
  set(folders "${CMAKE_SOURCE_DIR}")
  while(folders AND NOT INSTALL_TEST)
    list(POP_FRONT folders folder)
    get_property(inner DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
    list(APPEND folders ${inner})
    get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
    file(RELATIVE_PATH place "${CMAKE_SOURCE_DIR}" "${folder}")
    foreach(target IN LISTS targets)
      get_property(libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
      if(place MATCHES "^(test|third_party/googletest|third_party/benchmark)(/|$)"
         OR libraries MATCHES "(^|;)(gtest|gtest_main|gmock|benchmark)(;|$)")
        set_property(TARGET ${target} PROPERTY EXCLUDE_FROM_ALL TRUE)
      endif()
    endforeach()
  endwhile()
"""
# These define _USE_MATH_DEFINES before their first header, which is too late after a precompiled one.
_WITH_MATH_CONSTANTS = """\
  if(USE_PRECOMPILED_HEADERS AND TARGET torch_cpu)
    get_property(sources TARGET torch_cpu PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "cpu/Activation|QuantizedOpKernels|lowerings|FunctionsManual|generated/(Functions|VariableType_)")
    set_source_files_properties(${sources} TARGET_DIRECTORY torch_cpu PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  endif()
"""
# cmake/GoogleTestPatch.cmake edits this file, and writes it back with Windows' line ends. That would pass for the
# user's edit, and make the result of a first build stale. So its own bytes go back when configuring ends.
_SAVE_PATCHED = """\
set(winchain_patched "${CMAKE_SOURCE_DIR}/third_party/googletest/googletest/cmake/internal_utils.cmake")
if(EXISTS "${winchain_patched}")
  file(COPY_FILE "${winchain_patched}" "${CMAKE_BINARY_DIR}/unpatched.cmake")
endif()
"""
_RESTORE_PATCHED = """\
  if(EXISTS "${winchain_patched}")
    file(COPY_FILE "${CMAKE_BINARY_DIR}/unpatched.cmake" "${winchain_patched}" ONLY_IF_DIFFERENT)
    file(REMOVE "${winchain_patched}.bak")
  endif()
"""


def runtime(build: Build[PyTorchOptions]) -> list[str]:
    """Return the wheels from which an XPU build takes Intel's DLLs.

    PTI has no version, as it is numbered apart from oneAPI.
    """
    if device(build) != "xpu":
        return []
    return [*(f"{name}=={series(build.versions['oneapi'])}.*" for name in _XPU_RUNTIME.split()), "intel-pti"]


def variables(build: Build[PyTorchOptions]) -> dict[str, str]:
    """Return the variables that set the wheel's version and requirements.

    Without them, a release would be 2.14.1a0+git...
    """
    gpu, found = device(build), {}
    if build.release:
        local = f"cu{series(build.versions['cuda']).replace('.', '')}" if gpu == "cuda" else gpu or "cpu"
        found = {"PYTORCH_BUILD_VERSION": f"{build.release}+{local}", "PYTORCH_BUILD_NUMBER": "1"}
    return found | ({"PYTORCH_EXTRA_INSTALL_REQUIREMENTS": " | ".join(runtime(build))} if gpu == "xpu" else {})


def _dlls(build: Build[PyTorchOptions]) -> list[str]:
    """Return the DLLs to install.

    PyTorch finds CUPTI and cuDNN only where NVIDIA's installer puts them, and adds none to libtorch.
    """
    found = [f"{LIBUV}/bin/uv.dll"] if "libuv" in build.versions else []
    if "mkl" in build.versions and device(build) != "xpu":
        found.append("@{mkl}/Library/bin/libiomp5md.dll")
    if device(build) == "cuda":
        found += [
            f"@{{cuda}}/{folder}/{name}*.dll" for folder in ("lib", "lib/x64") for name in ("cupti64_", "nvperf_host")
        ]
    if "cudnn" in build.versions:
        found += [f"@{{cudnn}}/{folder}/cudnn*.dll" for folder in ("bin", "bin/x64")]
    return found


def files(build: Build[PyTorchOptions], env: dict[str, str]) -> dict[str, str]:
    """Return the CMake file that fails if a feature which `env` asks for is off. PyTorch itself would only warn."""
    features = {name: f"USE_{name}" for name in ("CUDA", "CUDNN", "MAGMA", "XPU") if is_on(env.get(f"USE_{name}", ""))}
    features |= {name: condition for name, condition in _BLAS.items() if env.get("BLAS") == name}
    patterns = " ".join(f"[==[{pattern}]==]" for pattern in _dlls(build))
    installing = _INSTALL.format(patterns) if patterns else ""
    commands = _WITHOUT_TESTS + _WITH_MATH_CONSTANTS + _RESTORE_PATCHED + installing
    return required_features.files(features, commands, _SAVE_PATCHED)
