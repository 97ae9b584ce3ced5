import re
import subprocess

import pytest

from tests.support import tools, upstream
from winchain.lock.workspace import Workspace
from winchain.recipes import planning
from winchain.recipes.upstream import paddle_rules

TARGETS = """
add_custom_target(third_party ${CMAKE_COMMAND} -E touch third)
add_custom_target(wheel ALL ${CMAKE_COMMAND} -E tar cf python/dist/paddle-1-cp312-cp312-win_amd64.whl --format=zip third)
file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/python/dist)
add_custom_target(inference_lib_dist ${CMAKE_COMMAND} -E copy third paddle_inference_install_dir/version.txt)
add_test(NAME one COMMAND ${CMAKE_COMMAND} -E true)
"""

# Lets Paddle's top CMakeLists.txt run as on Windows, without the files that it includes.
ALONE = """
cmake_minimum_required(VERSION 3.18)
project(alone NONE)
foreach(command project include find_package add_subdirectory enable_language get_directory_property)
  cmake_language(EVAL CODE "macro(${command})\\nendmacro()")
endforeach()
set(WIN32 1)
set(MSVC 1)
unset(UNIX)
unset(LINUX)
"""


def with_options(user, project, options):
    user.edit(f"[project.{project}]", f"[project.{project}]\noptions = {{ {options} }}")
    return user


@pytest.mark.linux
def test_third_party_code_is_built_first_and_both_results_are_collected(stand_in):
    with_options(stand_in.user, "paddle-cpu", "testing = true")
    stand_in.expect(TARGETS)
    stand_in.install("paddle-cpu").passes()
    assert stand_in.steps["ctest"] == stand_in.steps["smoke"] == "passed"
    assert (stand_in.folders.out / "paddle_inference_install_dir/version.txt").is_file()


@pytest.mark.linux
def test_locked_archives_turn_on_tensorrt_and_onnx_runtime(stand_in):
    user, zeros = stand_in.user, "0" * 64
    for name, more in {"tensorrt": "", "onnxruntime": ", unpack = false", "paddle2onnx": ", unpack = false"}.items():
        archive = f'{{ version = "1.2", url = "file:///{name}.zip", sha256 = "{zeros}"{more} }}'
        user.edit("[toolchain.paddle-cuda]", f"[toolchain.paddle-cuda]\narchives.{name} = {archive}")
    user.lock()
    stand_in.expect(f"set(TENSORRT_FOUND OFF)\n{TARGETS}", WITH_ONNXRUNTIME="ON", TENSORRT_ROOT=".*/tensorrt-1.2-.*")
    found = stand_in.install("paddle-cuda").tools
    for name in ("onnxruntime", "paddle2onnx"):
        (found[name] / f"{name}.zip").write_text(name)
    assert stand_in.run("configure").status == "failed"
    assert "WITH_TENSORRT was asked for" in stand_in.log
    assert (stand_in.source / "third_party/onnxruntime/Windows/1.2.zip").read_text() == "onnxruntime"


def test_a_stub_generator_that_paddle_cannot_call_is_refused_before_the_build(user):
    user.like_repository().edit('name = "pybind11-stubgen", version = "2.', 'name = "pybind11-stubgen", version = "3.')
    assert "pybind11-stubgen<3" in user.winchain("build", "paddle-cpu", "--dry-run").err


@pytest.mark.linux
@pytest.mark.parametrize("project", ["paddle-cpu", "paddle-cuda"])
def test_we_say_of_each_switch_what_paddles_cmakelists_does_with_it(user, project):
    lists = upstream.from_shared("paddle-top-cmakelists.txt", "# Copyright")
    switches = re.findall(r"^option\(\s*(WITH_\w+)", lists, re.M)
    user.write("paddle/CMakeLists.txt", ALONE + lists + '\nmessage(STATUS "is [${${SWITCH}}]")')
    selection = Workspace.open(user.like_repository().root).select(project)
    ours = planning.plan(selection, "win-64", "test")[1].cmake
    versions = {name: pin.version for name, pin in selection.pins.items()}
    cmake = tools.cmake()
    wrong = {}
    for switch in switches:
        defines = {**ours, switch: "ON", "SWITCH": switch}
        argv = [cmake, "--fresh", "-S", "paddle", "-B", "build", *(f"-D{name}={it}" for name, it in defines.items())]
        done = subprocess.run(argv, cwd=user.root, capture_output=True, text=True, check=False)
        theirs = "refused" if done.returncode else "on" if "is [ON]" in done.stdout else "off"
        warned = any(f"forces {switch} off" in note for note in paddle_rules.overridden(defines))
        said = "refused" if any(paddle_rules.conflicts(defines, versions, "3.3.1")) else "off" if warned else "on"
        if said != theirs and switch not in paddle_rules.ONLY_ON_LINUX:  # those fail later
            wrong[switch] = (said, theirs, done.stderr[-300:])
    assert len(switches) > 50
    assert wrong == {}


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        ("defines = { WITH_XPU = true }", 2, "WITH_XPU cannot go with WITH_GPU"),
        ('defines = { WITH_BRPC_RDMA = "yes" }', 2, "needs WITH_DISTRIBUTE"),
        ('defines = { PY_VERSION = "3.8" }', 2, "3.9 or newer"),
        ("defines = { WITH_OPENVINO = true }", 2, "only on Linux"),
        ('defines = { SANITIZER_TYPE = "address" }', 2, "Choose from Address"),
        ('defines = { "PY_VERSION:STRING" = "3.8" }', 2, "3.9 or newer"),
        ('defines = { "WITH_PYTHON:BOOL" = false, "ON_INFER:BOOL" = false }', 2, "nothing would be built"),
        ("onemkl = true", 2, "WITH_ONEMKL"),
        ('generator = "vs", defines = { WITH_NCCL = 1 }', 0, "forces WITH_NCCL off"),
    ],
)
def test_conflicts_show_before_configuring(user, options, code, said):
    with_options(user.like_repository(), "paddle-cuda", options)
    assert said in user.winchain("build", "paddle-cuda", "--dry-run", code=code).err


@pytest.mark.parametrize(("release", "refused"), [("2.6.2", False), ("3.0.0", False), ("3.1.0", True), (None, True)])
def test_python_3_8_is_refused_only_where_a_release_has_no_wheel_for_it(release, refused):
    assert any(paddle_rules.conflicts({"PY_VERSION": "3.8"}, {"cmake": "3.31", "python": "3.8.10"}, release)) == refused
