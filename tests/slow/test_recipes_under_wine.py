"""The steps of the PyTorch and Paddle recipes that need no source of theirs, with the real tools under Wine.

The build itself only hands over the official Windows wheel.
"""

import os
import re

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
