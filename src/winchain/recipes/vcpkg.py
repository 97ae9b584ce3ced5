"""A project's vcpkg.json, through the toolchain's vcpkg. https://learn.microsoft.com/vcpkg/users/buildsystems/cmake-integration"""

from dataclasses import replace

from winchain.components.vcpkg import REPOSITORY
from winchain.plan import Runtime
from winchain.recipes import vcpkg_triplets
from winchain.recipes.recipe import Build, Work

_FILE = "vcpkg.cmake"
# The locked vcpkg has one commit. Baselines and overrides name older ones.
_WITH_HISTORY = """\
set(winchain_vcpkg [==[@{vcpkg}]==])
if(EXISTS "${CMAKE_SOURCE_DIR}/vcpkg.json" AND EXISTS "${winchain_vcpkg}/.git/shallow")
  file(STRINGS "${CMAKE_SOURCE_DIR}/vcpkg.json" winchain_baseline REGEX "builtin-baseline")
  if(winchain_baseline)
    execute_process(COMMAND git fetch --quiet --unshallow -- [==[<address>]==] <commit> WORKING_DIRECTORY "${winchain_vcpkg}")
  endif()
endif()
include([==[@{files}/<triplets>]==])
include("${winchain_vcpkg}/scripts/buildsystems/vcpkg.cmake")
"""


def _triplet(build: Build[object]) -> str:
    machines, compiler = build.machines, build.provided.cxx
    if not machines.for_windows:
        return "x64-linux" if machines.platform == "linux-64" else "arm64-linux"
    return "x64-mingw-dynamic" if compiler and compiler.family == "gnu" else f"{machines.arch}-windows"


def defines(build: Build[object]) -> dict[str, str]:
    """Return the defines that turn vcpkg on.

    Its scratch folders are the project's, because other projects share its root.
    """
    folders = ["--x-buildtrees-root=@{work}/vb", "--x-packages-root=@{work}/vp", "--downloads-root=@{work}/vd"]
    found = {
        "CMAKE_TOOLCHAIN_FILE": f"@{{files}}/{_FILE}",
        "VCPKG_TARGET_TRIPLET": _triplet(build),
        "VCPKG_INSTALL_OPTIONS": ";".join(folders),
    }
    if build.machines.cross:  # copying DLLs in the build folder would take PowerShell
        return found | {"VCPKG_APPLOCAL_DEPS": "OFF"}
    return found | {"VCPKG_HOST_TRIPLET": _triplet(build)}


def added_to(work: Work, build: Build[object]) -> Work:
    script = _WITH_HISTORY.replace("<address>", REPOSITORY).replace("<commit>", build.pins["vcpkg"].commit or "")
    files = {**work.files, **vcpkg_triplets.files(build), _FILE: script.replace("<triplets>", vcpkg_triplets.FILE)}
    installed = f"@{{build}}/vcpkg_installed/{_triplet(build)}"
    ports = Runtime("vcpkg", [f"{installed}/bin"], [f"{installed}/share/*/copyright"])
    return replace(work, env={**work.env, "VCPKG_ROOT": "@{vcpkg}"}, files=files, runtimes=[ports])
