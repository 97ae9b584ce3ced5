"""What is known of PyTorch's source tree: what its build needs there, what its scripts read, and what it writes."""

from collections.abc import Mapping
from dataclasses import replace

from winchain.plan import Check
from winchain.recipes.cmake import SUBMODULES
from winchain.recipes.upstream.common import is_on

# The generators, their templates and tables, and the Python code of theirs that lies in the package.
SCRIPTS_READ = (
    *("cmake", "tools", "torchgen", "third_party", "*.bzl", "version.txt", "setup.py"),
    *("aten/src/ATen/templates", "aten/**/*.yaml", "aten/**/*.py", "aten/src/ATen/native/ts_native_functions.yaml"),
    *("torch/**/*.in", "torch/_utils_internal.py", "torch/utils/data", "torch/csrc/lazy/core/shape_inference.h"),
    *("torch/csrc/lazy/ts_backend/ts_native_functions.cpp", "torch/csrc/inductor/aoti_torch/generated"),
    *("torch/csrc/jit/runtime/static", "caffe2/**/*.py", "torch/_*_docs.py", "test/edge"),
)
# A wheel is made from the package's folder, into which CMake installs these.
INSTALLED = (
    "torch/bin",
    "torch/include",
    "torch/share",
    "torch/test",
    "torch/lib/*.dll",
    "torch/lib/*.lib",
    "torch/lib/*.pdb",
)
WRITES = (
    *INSTALLED,
    *("aten/src/ATen/Config.h", "aten/src/ATen/*/*Config.h", "torch/csrc/api/include/torch/version.h"),
    *(
        "torch/csrc/**/generated",
        "torch/testing/_internal/generated",
        "torchgen/packaged",
        "tools/shared/_utils_internal.py",
    ),
    *(
        "torch/version.py",
        "torch/**/*.pyi",
        "torch/lib/cmake",
        "torch/lib/pkgconfig",
        "torch/utils/benchmark/**/*grind.h",
    ),
    *("torch/*.pyd", "functorch/*.pyd", "compile_commands.json"),
)
_ALWAYS_READ = ("FP16", "cpuinfo", "flatbuffers", "fmt", "kineto", "nlohmann", "onnx", "pybind11", "sleef")
# The submodules that a switch needs, which is on by default on x64.
_BY_SWITCH = {
    "BUILD_CUSTOM_PROTOBUF": ("protobuf",),
    "BUILD_TEST": ("googletest",),
    "USE_CUDA": ("cutlass", "cudnn_frontend"),
    "USE_DISTRIBUTED": ("gloo",),
    "USE_FBGEMM": ("fbgemm",),
    "USE_ITT": ("ittapi",),
    "USE_MKLDNN": ("ideep",),
    "USE_XNNPACK": ("XNNPACK",),
}
# pytorch/pytorch#124613 renamed the variables by which CMake finds Python.
_TOO_OLD = "The recipe serves PyTorch 2.4 and later. Check out a later release."


def checks(cache: Mapping[str, str]) -> list[Check]:
    """Return the checks of the tree. An empty submodule that the build may not read only gets a warning."""
    read = [
        *_ALWAYS_READ,
        *(name for switch, names in _BY_SWITCH.items() if is_on(cache.get(switch, "1")) for name in names),
    ]
    return [
        Check("version", "@{source}/version.txt", _TOO_OLD, pattern=r"(\d+\.\d+)", least=(2, 4), is_early=True),
        replace(SUBMODULES, pattern=f"third_party/({'|'.join(read)})(/.*)?"),
        replace(SUBMODULES, warns=True, explains_failure=True),
    ]
