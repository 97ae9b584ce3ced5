"""A build sees only the pins."""

import shutil
from pathlib import Path

import pytest

from tests.support.projects import ONE_PROGRAM

pytestmark = [pytest.mark.gcc, pytest.mark.linux]
HEADER = Path("/usr/include/zlib.h")
LOOKS = """
find_path(HEADER zlib.h)
find_library(LIBRARY z)
find_package(PkgConfig)
pkg_check_modules(MODULE zlib)
find_library(MATHS m REQUIRED)
message(STATUS "found ${HEADER} ${LIBRARY} [${MODULE_VERSION}]")
"""


@pytest.fixture
def project(user):
    if not (HEADER.exists() and shutil.which("pkg-config")):
        pytest.skip("needs this machine's zlib.h and pkg-config")
    user.write("src/m.c", "int main(void) { return 0; }")
    return user


@pytest.mark.parametrize("toolchain", ["host", "portable"])
def test_cmake_and_pkg_config_find_nothing_of_the_machines(project, toolchain):
    project.with_cmake(ONE_PROGRAM + LOOKS)
    done = project.winchain("configure", "p", f"--toolchain={toolchain}")
    assert "found HEADER-NOTFOUND LIBRARY-NOTFOUND []" in done.out


def test_a_path_in_the_projects_own_code_fails_the_run(project):
    project.with_cmake(f"{ONE_PROGRAM}configure_file({HEADER} z.h COPYONLY)")
    assert f"read {HEADER}, which belongs to this machine" in project.winchain("build", "p", code=1).err


def test_a_refused_build_is_refused_again_and_passes_once_it_is_mended(project):
    project.with_cmake(ONE_PROGRAM)
    project.write("src/m.c", f'#include "{HEADER}"\nint main(void) {{ return 0; }}')
    for _ in range(2):
        assert "which belongs to this machine" in project.winchain("build", "p", code=1).err
    project.write("src/m.c", "int main(void) { return 0; }")
    project.cmake_lists(f"{ONE_PROGRAM}message(STATUS mended)")
    project.winchain("build", "p")


def test_a_folder_that_the_user_names_is_searched(project):
    project.with_cmake(ONE_PROGRAM + LOOKS, 'options.defines.CMAKE_PREFIX_PATH = "/usr"')
    assert "found /usr/include " in project.winchain("configure", "p").out
