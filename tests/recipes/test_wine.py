"""Cross builds whose tests run under the locked Wine."""

import json
import os
import re
import subprocess
from xml.etree import ElementTree

import psutil
import pytest

from tests.recipes.test_wheels import extension
from tests.support import tools
from tests.support.user import SCRIPT_RECIPE
from tests.support.windows import program

pytestmark = pytest.mark.linux

PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(odd C)
try_run(CODE BUILT ${CMAKE_BINARY_DIR}/try SOURCES ${CMAKE_SOURCE_DIR}/try.c
  LINK_LIBRARIES ${CMAKE_SOURCE_DIR}/try.def RUN_OUTPUT_VARIABLE SAID)
message(STATUS "try_run gave ${CODE} [${SAID}]")
add_library(far SHARED far.c)
set_target_properties(far PROPERTIES RUNTIME_OUTPUT_DIRECTORY "far away")
add_executable(odd odd.c)
target_link_libraries(odd far)
enable_testing()
foreach(name fine window crashes exits-256 aborts hangs)
  add_test(NAME ${name} COMMAND odd ${name})
endforeach()
set_tests_properties(hangs PROPERTIES TIMEOUT 3)
add_test(old-form odd fine)
add_test(NAME relative COMMAND ./odd fine)
add_test(NAME by-file COMMAND $<TARGET_FILE:odd> words "" "a\\;b" [[${c} "d" \\]])
add_test(NAME by-file-exits-256 COMMAND $<TARGET_FILE:odd> exits-256)
add_test(NAME missing COMMAND ./no-such)
set_tests_properties(missing PROPERTIES WILL_FAIL ON)
add_subdirectory(below)
"""
PROGRAM = """
#include <stdlib.h>
#include <string.h>
#include <windows.h>
int answer(void);
int main(int count, char **words) {
    if (!strcmp(words[1], "words"))
        return count != 5 || *words[2] || !strstr(words[3], ";b") || strcmp(words[4], "${c} \\"d\\" \\\\");
    if (!strcmp(words[1], "window")) GetDesktopWindow();
    if (!strcmp(words[1], "crashes")) *(volatile int *)0 = 0;
    if (!strcmp(words[1], "exits-256")) return 256;
    if (!strcmp(words[1], "aborts")) abort();
    if (!strcmp(words[1], "hangs")) Sleep(INFINITE);
    return answer() != 42;
}
"""
# Asking for `gone` makes Wine's loader print an error, as it sometimes does by itself on a busy machine.
PROBE = """
#include <stdio.h>
#include <windows.h>
int main(void) {
    GetProcAddress(GetModuleHandleA(NULL), "gone");
    printf("%d", (int)sizeof(long));
    return 7;
}
"""


@pytest.fixture
def person(user):
    user.env["WINCHAIN_WINE"] = ""
    return user


def test_the_demos_windows_tests_pass(person):
    assert "5 passed, 0 failed" in person.like_repository().nox("-s", "test-demo").out
    assert person.report("demo")["emulator"].startswith("wine-")


@pytest.mark.long
def test_try_run_works_and_no_kind_of_failure_passes(person):
    person.write("源 src/CMakeLists.txt", PROJECT)
    person.write("源 src/odd.c", PROGRAM)
    person.write("源 src/below/CMakeLists.txt", "add_test(NAME below COMMAND ../odd.exe fine)")
    person.write("源 src/far.c", "int answer(void) { return 42; }")
    person.write("源 src/try.c", PROBE)
    person.write("源 src/try.def", "NAME try.exe\nEXPORTS\ngone = absent.function\n")
    person.like_repository("""
        [project.odd]
        recipe = "cmake"
        toolchain = "portable"
        source = { path = "源 src" }
        options.test-timeout = 60
    """)
    assert "try_run gave 7 [4]" in person.winchain("test", "odd", code=1).out
    cases = list(ElementTree.parse(person.root / "dist/odd/tests/ctest.xml").iter("testcase"))
    passed = {case.get("name") for case in cases if case.get("status") == "run"}
    assert passed == {"fine", "window", "old-form", "relative", "by-file", "below"}
    assert "Timeout" not in str([case[0].attrib for case in cases if case.get("name") != "hangs"])
    assert not [
        it for it in psutil.process_iter(["name", "status"]) if it.info == {"name": "odd.exe", "status": "sleeping"}
    ]


@pytest.mark.long
def test_a_result_runs_with_nothing_but_what_is_beside_it(person):
    person.like_repository().winchain("build", "demo")
    (built,) = person.root.glob("dist/demo/install/bin/ridge-tests.exe")
    env = {name: value for name, value in person.json("env", "demo").items() if name in ("WINEPREFIX", "WINEDEBUG")}
    assert subprocess.call([tools.wine(), built, "learns-sine"], env=env) == 0


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.12.*", "3.14t"])
@pytest.mark.parametrize("back_end", ["setuptools", "scikit-build-core"])
def test_a_windows_wheels_tests_run_under_its_python(person, back_end, python):
    extension(person, back_end).edit('python = "3.12.*"', f'python = "{python}"')
    person.lock()
    assert person.json("test", "fast-windows")["tests"] == {"passed": 1, "failed": 0, "skipped": 0}


ONE_TEST = 'project(p NONE)\nenable_testing()\nadd_test(NAME t COMMAND "${CMAKE_COMMAND}" -E true)'


def crossing(user, toolchain="portable"):
    user.with_cmake(ONE_TEST).edit('"host"\nsource.path', f'"{toolchain}"\nsource.path')
    return user


def test_wine_can_be_turned_off(user):
    report = crossing(user).json("test", "p", code=1)
    assert "cannot run on this machine, as WINCHAIN_WINE is off" in report["reason"]
    assert "EMULATOR" not in user.read("dist/p/logs/configure.log")


def test_a_named_wine_in_place_of_the_locked_one_is_drift(person):
    crossing(person).env["WINCHAIN_WINE"] = tools.wine()
    assert "not the locked one" in person.json("configure", "p")["drift"][0]


def test_a_named_wine_that_does_not_work_stops_the_run(person, tmp_path):
    crossing(person).env["WINCHAIN_WINE"] = program(tmp_path / "broken", "raise SystemExit('no 64-bit support')")
    assert "does not work: no 64-bit support" in person.refused("build", "p")
    person.env["WINCHAIN_WINE"] = "no-such"
    assert "WINCHAIN_WINE is no-such" in person.refused("build", "p")


@pytest.mark.long
def test_a_toolchain_without_wine_takes_the_one_on_path(person):
    crossing(person).edit('wine = "10.*"', "")
    person.lock()
    person.env["PATH"] = f"{tools.wine().parent}:{os.environ['PATH']}"
    report = person.json("test", "p")
    assert (report["emulator"][:7], report["drift"]) == ("wine-10", [])


@pytest.mark.long
def test_lock_adds_libwinpthread_to_a_pin_without_it(user):
    whole = user.like_repository().pins("portable")["gcc"]
    user.file.write_text(re.sub(r'.*name = "libwinpthread".*\n', "", user.text))
    assert "lacks libwinpthread" in user.refused("test", "demo", "--dry-run", "--locked")
    user.lock()
    assert [file["name"] for file in user.pins("portable")["gcc"]["files"]] == [file["name"] for file in whole["files"]]


def test_onednn_gets_the_emulator_in_its_own_variable(user):
    user.like_repository('[project.dn]\nrecipe = "onednn"\ntoolchain = "portable"\nsource = { path = "." }')
    configure, *_, ctest = user.json("test", "dn", "--dry-run")["plan"]["steps"]
    assert ("-DDNNL_TARGET_EMULATOR=@{wine}" in configure["argv"], ctest["requires"]) == (True, ["wine"])


def test_a_users_own_recipe_sees_nothing_of_wine(user):
    user.write("mine.py", SCRIPT_RECIPE.replace("*build.options.words", "str(build.defines)"))
    user.like_repository('[project.own]\nrecipe = "mine:RECIPE"\ntoolchain = "portable"\nsource = { path = "." }')
    plan = user.json("test", "own", "--dry-run")["plan"]
    assert "CMAKE_SYSTEM_NAME" in plan["steps"][0]["argv"][-1]
    assert ("@{wine}" in json.dumps(plan), plan["environment"]["wine"]) == (False, [])
