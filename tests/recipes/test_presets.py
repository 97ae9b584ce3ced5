"""A project's own CMakePresets.json."""

import json
import os
import re
import subprocess

import pytest

from tests.support import tools

pytestmark = pytest.mark.linux

LISTS = """
project(p NONE)
foreach(name TESTS FLAVOUR WHERE FROM_ENV DROPPED CMAKE_BUILD_TYPE)
  message(STATUS "saw ${name}=[${${name}}]")
endforeach()
message(STATUS "saw ENV=[$ENV{GREETING}]")
enable_testing()
if(TESTS)
  add_test(NAME greeting COMMAND sh -c "test \\"$GREETING\\" = 'hello plain'")
endif()
"""
BASE = {
    "version": 4,
    "configurePresets": [
        {"name": "first", "hidden": True, "cacheVariables": {"FLAVOUR": 'a "b"; ${dollar}c\\d', "DROPPED": "1"}},
        {"name": "second", "hidden": True, "cacheVariables": {"FLAVOUR": "loses", "TESTS": True}},
    ],
}
PRESETS = {
    "version": 4,
    "include": ["cmake/base.json"],
    "configurePresets": [
        {
            "name": "plain",
            "inherits": ["first", "second"],
            "environment": {"WORD": "hello", "GREETING": "$env{WORD} ${presetName}"},
            "cacheVariables": {
                "WHERE": {"type": "PATH", "value": "${sourceDir}/x"},
                "FROM_ENV": "$env{GREETING}",
                "DROPPED": None,
                "CMAKE_BUILD_TYPE": "Debug",
            },
        },
        {
            "name": "studio",
            "inherits": "plain",
            "generator": "Visual Studio 17 2022",
            "architecture": "x64",
            "binaryDir": "${sourceDir}/out",
            "condition": {"type": "equals", "lhs": "${hostSystemName}", "rhs": "Windows"},
            "cacheVariables": {"CMAKE_C_COMPILER": "cl"},
        },
    ],
}


@pytest.fixture
def person(user):
    user.write("src/CMakePresets.json", json.dumps(PRESETS))
    user.write("src/cmake/base.json", json.dumps(BASE))
    return user.with_cmake(LISTS)


def seen(output):
    return re.findall(r"saw (.*)", output)


def test_a_preset_gives_what_cmake_itself_makes_of_it(person, tmp_path):
    cmake = tools.cmake()
    env = os.environ | {"PATH": str(tools.locked("host", "ninja") / "scripts")}
    argv = [cmake, "--preset", "plain", "-G", "Ninja", "-B", tmp_path / "theirs"]
    theirs = seen(subprocess.check_output(argv, cwd=person.root / "src", env=env, text=True))
    person.append('options.preset = "plain"')
    done = person.winchain("test", "p")
    assert len(theirs) == 7
    assert seen(done.out) == theirs
    assert "1 passed" in done.out
    assert "1 passed" in person.winchain("test", "p").out


def test_the_toolchain_the_folders_and_the_users_options_win(person):
    person.append('options = { preset = "studio", build-type = "MinSizeRel", defines.FLAVOUR = "mine" }')
    person.cmake_lists(LISTS.replace("NONE", "C"))
    assert {"FLAVOUR=[mine]", "CMAKE_BUILD_TYPE=[MinSizeRel]"} < set(seen(person.winchain("build", "p").out))
    assert not (person.root / "src/out").exists()


def test_an_edited_preset_configures_again_and_a_wrong_name_is_refused(person):
    assert "presets are not used" in person.winchain("configure", "p").out
    person.append('options.preset = "plain"')
    person.winchain("configure", "p")
    person.write("src/cmake/base.json", json.dumps(BASE).replace("true}}", "false}}"))
    assert "TESTS=[FALSE]" in seen(person.winchain("configure", "p").out)
    assert "It has: plain, studio." in person.refused("configure", "p", "--set", "preset=plane")


@pytest.mark.long
def test_init_notices_presets(user):
    user.write("CMakeLists.txt", "project(p NONE)")
    user.write(
        "CMakePresets.json", json.dumps({"version": 3, "configurePresets": [{"name": "asan"}, {"name": "default"}]})
    )
    assert "preset" not in user.winchain("init", "--offline").err
    assert [it["options"]["preset"] for it in user.data["project"].values()] == ["default"] * 2
