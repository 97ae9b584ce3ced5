"""A project's vcpkg.json, with conda-forge's build of the real vcpkg in place of a clone of its repository."""

import json
import shutil
import subprocess

import pytest

from tests.support import tools
from tests.support.projects import USES_ANSWER
from tests.support.repositories import commit
from winchain.agent.runner.environment import Shell

pytestmark = [pytest.mark.linux, pytest.mark.long]

PORT = """
vcpkg_configure_cmake(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}" PREFER_NINJA)
vcpkg_install_cmake()
file(WRITE "${CURRENT_PACKAGES_DIR}/share/answer/copyright" "Free to use.")
set(VCPKG_POLICY_EMPTY_INCLUDE_FOLDER enabled)
"""
LIBRARY = (
    "cmake_minimum_required(VERSION 3.21)\nproject(answer C)\nadd_library(answer answer.c)\ninstall(TARGETS answer)\n"
)


@pytest.fixture
def person(user, tmp_path):
    installed, mirrored = tools.conda("vcpkg"), tmp_path / "mirror/github.com/microsoft/vcpkg"
    for part in ("scripts", "triplets"):
        shutil.copytree(installed / "share/vcpkg" / part, mirrored / part)
    (mirrored / "vcpkg").write_text(
        f'#!/bin/sh\nPATH="$PATH:{tools.conda("zip")}/bin" exec {installed}/bin/vcpkg "$@"\n'
    )
    (mirrored / "vcpkg").chmod(0o755)
    (mirrored / "ports").mkdir()
    pinned = commit(mirrored, {".vcpkg-root": "", "ports/README": ""})
    user.env |= {"WINCHAIN_MIRROR": tmp_path / "mirror", "WINCHAIN_WORK": tmp_path / "w", "HOME": tmp_path}
    user.env["WINCHAIN_CACHE"] = installed.parents[1]
    user.write("src/app.c", "int answer(void);\nint main(void) { return answer() != 42; }")
    user.write(
        "src/vcpkg.json",
        json.dumps({"dependencies": ["answer"], "vcpkg-configuration": {"overlay-ports": ["port", "helper"]}}),
    )
    user.write(
        "src/port/vcpkg.json",
        json.dumps({"name": "answer", "version": "1", "dependencies": [{"name": "helper", "host": True}]}),
    )
    user.write("src/helper/vcpkg.json", json.dumps({"name": "helper", "version": "1"}))
    user.write("src/helper/portfile.cmake", "set(VCPKG_POLICY_EMPTY_PACKAGE enabled)")
    user.write("src/port/portfile.cmake", PORT)
    user.write("src/port/CMakeLists.txt", LIBRARY)
    user.write("src/port/answer.c", "int answer(void) { return 42; }")
    user.with_cmake(USES_ANSWER).append(f'[toolchain.w]\nextends = "portable"\nvcpkg = "{pinned}"')
    user.append('[toolchain.h]\nextends = "w"\ntarget = "host"')
    user.lock()
    return user


def test_a_manifests_ports_are_built_for_the_host(person):
    assert person.json("test", "p", "--toolchain", "h", "--offline")["tests"]["passed"] == 1


def test_a_manifests_ports_are_built_for_windows_and_shipped(person):
    made = person.json("build", "p", "--toolchain", "w", "--offline")["sha256"]
    assert set(made) == {"install/bin/app.exe", "install/bin/libanswer.dll", "install/licenses/answer/copyright"}


@pytest.mark.parametrize(
    ("toolchain", "expected"),
    [
        ("vs", "v143|14.44|C:\\VS 2022||static"),
        ("msvc", "v143|||PATH;INCLUDE;LIB;LIBPATH|static"),
    ],
)
def test_any_triplet_gets_the_locked_msvc(user, tmp_path, toolchain, expected):
    """CMake reads the overlay of one of vcpkg's own triplets, as vcpkg has it do."""
    user.like_repository(f'[project.p]\nrecipe = "cmake"\ntoolchain = "{toolchain}"\nsource.path = "."')
    user.edit("[toolchain.msvc]", f'[toolchain.msvc]\nvcpkg = "{"0" * 40}"')
    user.lock()
    places = {"vcpkg": str(tools.conda("vcpkg") / "share/vcpkg"), "build": str(tmp_path), "vs": "C:/VS 2022"}
    script = Shell(places).expand(user.json("build", "p", "--dry-run")["plan"]["files"]["vcpkg-triplets.cmake"])
    names = [
        "PLATFORM_TOOLSET",
        "PLATFORM_TOOLSET_VERSION",
        "VISUAL_STUDIO_PATH",
        "ENV_PASSTHROUGH_UNTRACKED",
        "CRT_LINKAGE",
    ]
    show = "|".join(f"${{VCPKG_{name}}}" for name in names)
    path = user.write(
        "show.cmake", f'{script}include("{tmp_path}/winchain-triplets/x64-windows-static.cmake")\nmessage("{show}")'
    )
    argv = [tools.cmake(), "-DVCPKG_TARGET_TRIPLET=x64-windows-static", "-P", path]
    assert subprocess.run(argv, capture_output=True, text=True, check=True).stderr == f"{expected}\n"
