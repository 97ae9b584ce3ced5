"""The steps of the large recipes that need little or no source of theirs, with the real tools under Wine.

For PyTorch and Paddle, the build itself only hands over the official Windows wheel.
"""

import os
import re
import shutil

import pytest

from tests.support import msvc, real_trees, tools, upstream
from tests.support.user import REPOSITORY

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]
# Git for Windows is on GitHub, and these sources need neither it nor much room.
WITHOUT_GIT = """
from dataclasses import replace
from winchain import Recipe
from winchain.recipes.upstream.{} import RECIPE as REAL

def work(build):
    work = REAL.work(replace(build, versions={{**build.versions, "git": "2"}}))
    return replace(work, checks=[], reads_git=False, needs_tags=False)

RECIPE = Recipe(REAL.options, work)
"""
READS_ALL = 'get_cmake_property(all CACHE_VARIABLES)\nforeach(name ${all})\nset(read "${${name}}")\nendforeach()\n'
BACK_END = """
import os, shutil
def build_wheel(folder, *settings, **more):
    return os.path.basename(shutil.copy(os.environ["WHEEL"], folder))
"""
# The runtime, the link-time code generation and the way to find CUDA are Marian's.
LIKE_MARIAN = """
project(m CXX C)
set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)
set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
find_package(MKL)
add_library(product product.cpp)
target_include_directories(product PRIVATE ${MKL_INCLUDE_DIR})
target_link_libraries(product ${MKL_LIBRARIES})
if(COMPILE_CUDA)
  find_package(CUDA 9.0)
  find_library(LT cublasLt PATHS ${CUDA_TOOLKIT_ROOT_DIR}/lib/x64 NO_DEFAULT_PATH REQUIRED)
  set(CUDA_PROPAGATE_HOST_FLAGS OFF)
  cuda_add_library(kernel kernel.cu OPTIONS -Xcompiler /MT)
  target_link_libraries(product kernel ${CUDA_curand_LIBRARY} ${CUDA_cusparse_LIBRARY} ${CUDA_CUBLAS_LIBRARIES} ${LT})
endif()
foreach(name marian marian-decoder marian-scorer marian-vocab marian-conv)
  add_executable(${name} main.cpp)
  target_link_libraries(${name} product)
endforeach()
enable_testing()
add_test(NAME product COMMAND marian)
"""
CUDA_FOR_MARIAN = 'cuda = { version = "13.0.*", wheels = true, libraries = ["cublas", "curand", "cusparse"] }\n'


def with_recipe(user, recipe, like, toolchain, project):
    """The packages are those of the repository's toolchain `like`."""
    text = (REPOSITORY / "toolchains.toml").read_text("utf-8").partition(f"[toolchain.{like}]")[2]
    requirements = re.search(r"(?s)requirements = \[.*?\n\]\n", text)[0]
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    user.write("recipe.py", WITHOUT_GIT.format(recipe))
    table = f'[project.p]\nrecipe = "recipe:RECIPE"\ntoolchain = "t"\nsource.path = "src"\n{project}\n'
    user.configure(toolchain + requirements + table).lock()
    return user


def steps_of(report):
    return {step["name"]: step["status"] for step in report["steps"]}


def test_paddle_finds_the_locked_python_and_its_official_wheel_passes_the_smoke_test(user):
    wheel = tools.windows_wheel("paddlepaddle==3.3.1")
    os.mkfifo(user.root.parent / "unreadable")  # pytest must not look at the folders above
    user.write(f"src/{wheel.name}", wheel.read_bytes())
    user.cmake_lists(f"""
        project(paddle C)
        {READS_ALL}
        find_package(PythonInterp ${{PY_VERSION}} REQUIRED)
        find_package(PythonLibs ${{PY_VERSION}} REQUIRED)
        add_library(probe MODULE probe.c)
        target_include_directories(probe PRIVATE ${{PYTHON_INCLUDE_DIRS}})
        target_link_libraries(probe ${{PYTHON_LIBRARIES}})
        add_custom_target(third_party)
        add_custom_target(wheel ALL ${{CMAKE_COMMAND}} -E copy ${{CMAKE_SOURCE_DIR}}/{wheel.name} python/dist/{wheel.name})
    """)
    user.write("src/probe.c", "#include <Python.h>\nvoid f(void) { Py_Initialize(); }")
    project = (
        'options.inference = false\nwaive = { openmp-mixed = "it has two", toolchain-drift = "it is the official one" }'
    )
    with_recipe(user, "paddle", "paddle-cpu", msvc.toolchain().replace('"4.*"', '"3.31.*"'), project)
    report = user.json("test", "p")
    assert (steps_of(report)["smoke"], report["tests"]["passed"]) == ("passed", 3)


def test_pytorchs_environments_are_made_and_its_official_wheel_passes_the_smoke_test(user):
    wheel = tools.windows_wheel("torch==2.14.1")
    user.write("src/back_end.py", BACK_END)
    user.write("src/pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "back_end"\nbackend-path = ["."]')
    project = f'env.WHEEL = "Z:{wheel}"\noptions = {{ cpp-tests = [], python-tests = [] }}\nwaive.toolchain-drift = "not ours"'
    with_recipe(user, "pytorch", "cpu", msvc.toolchain() + 'mkl = { version = "2026.*", static = true }\n', project)
    report = user.json("test", "p")
    assert (steps_of(report)["smoke"], report["tests"]["passed"]) == ("passed", 6)


def test_upstreams_find_modules_find_the_locked_mkl_cuda_and_cudnn(user):
    real_trees.unpack("pytorch", user.root / "src/modules", "cmake/Modules")
    user.write("src/cudnn/FindCUDNN.cmake", upstream.from_torch_wheel("Modules_CUDA_fix/FindCUDNN.cmake"))
    user.write(
        "src/m.c",
        "#include <cudnn.h>\n#include <mkl.h>\n"
        "int main(void) { double a = 3; return cblas_ddot(1, &a, 1, &a, 1) != 9 || cudnnGetVersion() != CUDNN_VERSION; }",
    )
    user.cmake_lists("""
        project(m C CXX)
        find_package(CUDA REQUIRED)
        set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/modules ${CMAKE_SOURCE_DIR}/cudnn)
        find_package(CUDNN REQUIRED)
        set(USE_STATIC_MKL ON)
        find_package(MKL REQUIRED)
        add_executable(m m.c)
        target_include_directories(m PRIVATE ${CUDA_INCLUDE_DIRS} ${CUDNN_INCLUDE_PATH} ${MKL_INCLUDE_DIR})
        target_link_libraries(m ${CUDA_LIBRARIES} ${CUDNN_LIBRARY_PATH} ${MKL_LIBRARIES})
        enable_testing()
        add_test(NAME m COMMAND m)
        set_tests_properties(m PROPERTIES LABELS cpu)
    """)
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc,cuda,cudnn"
    user.configure(
        msvc.toolchain().replace('"4.*"', '"3.31.*"')
        + 'mkl = { version = "2026.*", static = true }\ncudnn = { version = "9.*", wheels = true }\n'
        + 'cuda = { version = "13.0.*", wheels = true, libraries = ["cublas"] }\n'
        + '[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"\noptions.install = false'
    ).lock()
    assert user.json("test", "p")["tests"]["passed"] == 1


@pytest.mark.skipif("MARIAN_SOURCE" not in os.environ, reason="MARIAN_SOURCE is not set")
@pytest.mark.parametrize(("cuda", "tested"), [("", "passed"), (CUDA_FOR_MARIAN, "skipped")], ids=["cpu", "cuda"])
def test_marians_recipe_and_its_module_for_mkl(user, cuda, tested):
    shutil.copytree(f"{os.environ['MARIAN_SOURCE']}/cmake", user.root / "src/cmake")
    user.cmake_lists(LIKE_MARIAN + READS_ALL)
    user.write("src/kernel.cu", "__global__ void twice(float *x) { *x *= 2; }")
    user.write(
        "src/product.cpp",
        '#include <mkl.h>\nstatic_assert(sizeof(MKL_INT) == 8, "ILP64");\n'
        "float product(float a, float b) { return cblas_sdot(1, &a, 1, &b, 1); }",
    )
    user.write("src/main.cpp", "float product(float, float);\nint main() { return product(6, 7) != 42; }")
    user.write("recipe.py", WITHOUT_GIT.format("marian"))
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc,cuda"
    user.configure(
        msvc.toolchain().replace('"4.*"', '"3.31.*"')
        + f'mkl = {{ version = "2026.*", static = true }}\n{cuda}'
        + '[project.p]\nrecipe = "recipe:RECIPE"\ntoolchain = "t"\nsource.path = "src"'
    ).lock()
    report = user.json("test", "p", "--allow-no-tests")
    assert (steps_of(report)["ctest"], len(list(user.root.glob("dist/p/bin/marian*.exe")))) == (tested, 5)
