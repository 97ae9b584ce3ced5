import shutil

import pefile
import pytest

from tests.support.user import REPOSITORY, User
from winchain.store import places

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(small NONE)
message(STATUS "FLAVOUR is [${FLAVOUR}]")
enable_testing()
add_test(NAME good COMMAND ${CMAKE_COMMAND} -E true)
add_test(NAME bad COMMAND ${CMAKE_COMMAND} -E false)
add_test(NAME slow COMMAND ${CMAKE_COMMAND} -E sleep 100)
file(WRITE "${CMAKE_BINARY_DIR}/made.txt" "")
"""


@pytest.fixture
def small(user):
    user.write("src/CMakeLists.txt", PROJECT)
    return user.like_repository("""
        [project.small]
        recipe = "cmake"
        toolchain = "host"
        source = { path = "src" }
        options = { defines = { FLAVOUR = "a b&$c" }, test-timeout = 1, artifacts = ["*ade.txt"] }
    """)


@pytest.mark.gcc
@pytest.mark.long
def test_the_demo_is_a_windows_dll_and_the_same_from_any_folder(user, tmp_path):
    hashes = []
    for person in (user, User(tmp_path / "other" / "目录")):
        shutil.copytree(REPOSITORY / "examples", person.root / "examples")
        person.configure((REPOSITORY / "toolchains.toml").read_bytes()).nox("-s", "build-demo")
        hashes.append(person.report("demo")["sha256"])
    assert hashes[0] == hashes[1]
    assert {"install/bin/libridge.dll", "install/bin/ridge-tests.exe"} < set(hashes[0])
    library = pefile.PE(user.root / "dist/demo/install/bin/libridge.dll")
    assert library.FILE_HEADER.Machine == 0x8664
    assert {b"libgomp-1.dll", b"mkl_rt.3.dll"} < {entry.dll for entry in library.DIRECTORY_ENTRY_IMPORT}


@pytest.mark.gcc
def test_the_demos_tests_pass_on_the_host_whatever_the_caller_has_set(user):
    user.env |= {"CC": "false", "CXX": "false", "CXXFLAGS": "--nonsense", "CMAKE_GENERATOR": "Xcode"}
    report = user.like_repository().json("test", "demo-host")
    assert report["tests"] == {"passed": 5, "failed": 0, "skipped": 0}
    assert report["found"]["gcc"] == report["versions"]["gcc"]
    user.env |= {"https_proxy": "http://127.0.0.1:9", "no_proxy": ""}
    assert "no work to do" in user.winchain("build", "demo-host").out


@pytest.mark.gcc
@pytest.mark.parametrize(("defines", "warns"), [("", False), ("CMAKE_POLICY_WARNING_CMP0126 = true", True)])
def test_a_policy_that_is_silent_by_default_warns_only_on_request(small, defines, warns):
    small.write("src/CMakeLists.txt", PROJECT.replace("3.21", "3.20") + 'set(X 1)\nset(X 2 CACHE STRING "")')
    small.edit("defines = { ", f"defines = {{ {defines}, " if defines else "defines = { ")
    said = small.winchain("build", "small").out
    assert ("Policy CMP0126 is not set" in said) == warns
    assert "trace" not in said


@pytest.mark.gcc
def test_failures_time_outs_and_filters(small):
    report = small.json("test", "small", code=1)
    assert report["tests"] == {"passed": 1, "failed": 2, "skipped": 0}
    assert "Timeout" in (small.root / "dist/small/logs/ctest.log").read_text()
    assert (small.root / "dist/small/files/made.txt").exists()
    assert small.json("test", "small", "--filter", "good")["tests"]["passed"] == 1
    assert small.json("test", "small", "--filter", "none-such", code=1)["status"] == "failed"


@pytest.mark.gcc
def test_commands_take_the_place_of_ctest(small):
    same = ["cmake", "-E", "compare_files", "made.txt", "@{out}/files/made.txt"]
    small.edit("test-timeout = 1,", f"test = {[same, ['cmake', '-E', 'false']]},")
    steps = small.json("test", "small", code=1)["steps"]
    assert [(step["name"], step["status"]) for step in steps[-2:]] == [("test", "passed"), ("test-2", "failed")]
    assert "--filter cannot choose" in small.refused("test", "small", "--filter", "good")
    assert "has no effect" in small.refused("test", "small", "--set", "test-exclude=bad")


@pytest.mark.gcc
def test_a_removed_variable_leaves_the_cache(small):
    assert "FLAVOUR is [a b&$c]" in small.winchain("configure", "small").out
    small.edit('FLAVOUR = "a b&$c"', "")
    assert "FLAVOUR is []" in small.winchain("configure", "small").out


@pytest.mark.linux
def test_a_build_folder_is_never_reused_with_another_compiler(small):
    small.winchain("configure", "small")
    small.edit("test-timeout = 1", 'build-type = "Debug"')
    assert "Starting afresh" not in small.winchain("configure", "small").out
    small.edit('toolchain = "host"\nsource = { path = "src" }', 'toolchain = "portable"\nsource = { path = "src" }')
    assert "Starting afresh" in small.winchain("configure", "small").out


@pytest.mark.linux
def test_gcc_for_linux_is_refused_in_a_store_with_a_space(small, tmp_path):
    small.winchain("configure", "small")
    (tmp_path / "my store").symlink_to(places.cache())
    small.env["WINCHAIN_CACHE"] = tmp_path / "my store"
    assert "has a space in it" in small.refused("build", "small")
