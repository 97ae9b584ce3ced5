import pytest

from tests.support.windows import program

pytestmark = pytest.mark.linux
TARGETS = """
foreach(name marian marian-decoder marian-scorer marian-vocab marian-conv %s)
  add_custom_target(${name} ALL ${CMAKE_COMMAND} -E touch ${name}.exe)
endforeach()
add_test(NAME one COMMAND ${CMAKE_COMMAND} -E true)
"""


def add_vcpkg(stand_in, boost="1.70.0"):
    root = stand_in.tools["vcpkg"]
    program(root / "bootstrap-vcpkg.bat", "import os; os.rename('built', 'vcpkg')")
    program(root / "built", "import sys; print('ports:', *sys.argv[4:])")
    program(root / "scripts/buildsystems/vcpkg.cmake", "set(THROUGH_VCPKG yes)")
    program(root / "ports/boost-system/CONTROL", f"Source: boost-system\nVersion: {boost}")


def test_cpu_in_debug(stand_in):
    stand_in.user.edit("[project.marian-cpu]", '[project.marian-cpu]\noptions = { build-type = "Debug" }')
    switches = {"COMPILE_CPU": "ON", "COMPILE_CUDA": "OFF", "USE_FBGEMM": "ON", "CMAKE_BUILD_TYPE": "Debug"}
    stand_in.expect(TARGETS % "", {"MKLROOT": ".*/Library"}, **switches)
    add_vcpkg(stand_in.install("marian-cpu"))
    stand_in.passes()
    assert len(list(stand_in.folders.out.glob("bin/*.exe"))) == 5


def test_cuda(stand_in):
    stand_in.expect(TARGETS % "", COMPILE_CUDA="ON", COMPILE_AMPERE="ON", COMPILE_KEPLER="OFF", USE_NCCL="OFF")
    stand_in.install("marian-cuda").passes()
    assert stand_in.steps["ctest"] == "skipped"


@pytest.mark.parametrize(
    ("boost", "built", "status", "said"),
    [
        ("1.72.0", "marian-server", "passed", "ports: protobuf boost-asio boost-regex boost-system openssl"),
        ("1.73.0", "marian-server", "refused", "Boost 1.58 to 1.72"),
        ("1.70.0", "", "failed", "marian-server.exe"),
    ],
)
def test_server(stand_in, boost, built, status, said):
    stand_in.expect(
        TARGETS % built, COMPILE_SERVER="ON", THROUGH_VCPKG="yes", VCPKG_TARGET_TRIPLET="x64-windows-static"
    )
    add_vcpkg(stand_in.install("marian-server"), boost)
    assert stand_in.run().status == status, stand_in.log
    assert said in stand_in.log


def test_a_variable_with_a_type_is_the_same_variable(user):
    options = 'options = { defines = { "USE_STATIC_LIBS:BOOL" = false } }'
    user.like_repository().edit("[project.marian-cpu]", f"[project.marian-cpu]\n{options}")
    assert "FBGEMM can only be static" in user.refused("build", "marian-cpu", "--dry-run")
