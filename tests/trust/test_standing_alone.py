"""A result works wherever it is copied, and the same inputs give the same bytes."""

import os
import shutil
import subprocess

import pytest

from tests.support.projects import LIBRARIES
from tests.support.user import User
from winchain.store import places

pytestmark = [pytest.mark.gcc, pytest.mark.linux]
PROJECT = '[project.p]\nrecipe = "cmake"\ntoolchain = "plain"\nsource.path = "src"\n'


def with_libraries(user, keys="", more=""):
    for name, text in LIBRARIES.items():
        user.write(f"src/{name}", text + (more if name == "CMakeLists.txt" else ""))
    return user.with_plain_gcc(PROJECT + keys)


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    builder = with_libraries(User(tmp_path_factory.mktemp("builder") / "my project"))
    builder.winchain("test", "p")
    folder = shutil.move(builder.root / "dist/p/install", tmp_path_factory.mktemp("elsewhere") / "install")
    shutil.rmtree(builder.root)
    return folder


def test_a_moved_program_loads_only_its_own_libraries(moved):
    assert subprocess.run([moved / "bin/m"], env={}, check=False).returncode == 0
    loaded = subprocess.check_output([moved / "bin/m"], env={"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
    for name in ("libshared.so", "libstdc++.so.6", "libgcc_s.so.1"):
        assert f"{name} => {moved}/" in loaded


def test_no_file_names_the_builders_folders(moved):
    for path in filter(os.path.isfile, moved.rglob("*")):
        assert b"my project" not in path.read_bytes() and bytes(places.cache()) not in path.read_bytes(), path


def test_pkg_config_and_scripts_follow_the_move(moved):
    if not shutil.which("pkg-config"):
        pytest.skip("needs pkg-config")
    for command in (["pkg-config", "--variable=prefix", moved / "lib/pkgconfig/p.pc"], ["sh", moved / "bin/p-config"]):
        assert moved.samefile(subprocess.check_output(command, text=True).strip())


def test_gccs_runtime_comes_with_the_gpl_and_its_exception(moved):
    assert "GNU GENERAL PUBLIC LICENSE" in (moved / "licenses/gcc/COPYING3").read_text()
    assert (moved / "licenses/gcc/RUNTIME.LIBRARY.EXCEPTION").is_file()


@pytest.mark.long
def test_a_path_that_stays_fails_the_run_unless_it_is_waived(user):
    written = 'file(WRITE ${CMAKE_BINARY_DIR}/paths.h "${CMAKE_SOURCE_DIR}/data")'
    with_libraries(user, more=written + "\ninstall(FILES ${CMAKE_BINARY_DIR}/paths.h TYPE INCLUDE)")
    assert "in install/include/paths.h" in user.winchain("build", "p", code=1).err
    user.edit('source.path = "src"', 'source.path = "src"\nwaive.builder-path = "only for us"')
    user.winchain("build", "p")


@pytest.mark.long
def test_a_needed_projects_libraries_come_with_all_their_licences(user):
    user.write("src/LICENSE", "p's terms")
    user.write("app/m.c", "int shared(void);\nint main(void) { return shared(); }")
    user.write(
        "app/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app m.c)\n"
        "target_link_libraries(app shared)\ninstall(TARGETS app)",
    )
    with_libraries(user, '[project.app]\nrecipe = "cmake"\ntoolchain = "plain"\nsource.path = "app"\nneeds = ["p"]')
    files = user.json("build", "app")["sha256"]
    assert {f"install/{name}" for name in ("lib/libshared.so", "licenses/p/LICENSE", "licenses/gcc/COPYING3")} <= set(
        files
    )
    subprocess.run([user.root / "dist/app/install/bin/app"], check=True)


@pytest.mark.parametrize("toolchain", ["plain", pytest.param("portable", marks=pytest.mark.long)])
def test_two_builds_in_different_folders_give_the_same_bytes(user, toolchain):
    with_libraries(user, 'options.build-type = "Debug"').edit('toolchain = "plain"', f'toolchain = "{toolchain}"')
    assert "gave the same" in user.winchain("build", "p", "--reproduce").out
    assert [path.name for path in user.root.glob("dist/*")] == ["p"]


def test_reproduce_names_what_differs(user):
    random = "string(RANDOM text)\nfile(WRITE ${CMAKE_BINARY_DIR}/luck ${text})\ninstall(FILES ${CMAKE_BINARY_DIR}/luck TYPE DATA)"
    user.with_cmake(f"project(p NONE)\n{random}")
    assert "between two builds:\n  install/share/luck\n" in user.winchain("build", "p", "--reproduce", code=1).err


@pytest.mark.long
def test_another_store_gives_the_same_bytes(user, tmp_path):
    first = with_libraries(user, 'options.build-type = "Debug"').json("build", "p")["sha256"]
    user.env["WINCHAIN_CACHE"] = store = tmp_path / "a-store-with-a-longer-path"
    store.mkdir()
    for downloads in ("files", "conda"):
        (store / downloads).symlink_to(places.cache() / downloads)
    assert user.json("build", "p")["sha256"] == first


@pytest.mark.long
def test_a_program_with_mkl_computes_without_the_store(user):
    user.like_repository().edit("options.bundle = false", "")
    assert "install/licenses/mkl/licensing/third-party-programs.txt" in user.json("build", "demo-host")["sha256"]
    program = user.root / "dist/demo-host/install/bin/ridge-tests"
    done = subprocess.run(
        [program, "learns-sine"], env={"LD_DEBUG": "files"}, capture_output=True, text=True, check=True
    )
    assert "libmkl_core" in done.stderr and str(places.cache()) not in done.stderr
