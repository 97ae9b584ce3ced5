"""PyTorch's own find modules, with real CMake, in the environment that our components and the recipe give."""

import hashlib
import shutil
import subprocess
import tarfile

import pytest

from tests.support import tools, upstream
from tests.support.windows import program
from winchain.agent.runner.execute import execute
from winchain.components import toolchain
from winchain.lock.workspace import Workspace
from winchain.plan import Folders, Plan, Step
from winchain.store import tools as store
from winchain.toolchain.description import Machines

pytestmark = pytest.mark.linux
AS_MSVC = """
set(WIN32 1)
set(MSVC 1)
unset(UNIX)
set(CMAKE_FIND_LIBRARY_PREFIXES "")
set(CMAKE_FIND_LIBRARY_SUFFIXES .lib)
set(CMAKE_SIZEOF_VOID_P 8)
set(USE_STATIC_MKL OFF)
"""
# There is no MSVC to link with, so these checks say yes.
CHECKS = {
    "CheckTypeSize": "macro(check_type_size type result)\nset(${result} 8)\nendmacro()",
    "CheckFunctionExists": "macro(check_function_exists name result)\nset(${result} 1)\nendmacro()",
    "CheckCSourceRuns": "macro(check_c_source_runs)\nendmacro()",
    "CheckPrototypeDefinition": "macro(check_prototype_definition)\nendmacro()",
}


def finding(stand_in, package, module, **expected):
    for name, text in {**CHECKS, f"Find{package}": module}.items():
        stand_in.write(f"modules/{name}.cmake", text)
    search = f"set(CMAKE_MODULE_PATH ${{CMAKE_SOURCE_DIR}}/modules)\nunset({package}_FOUND)\nfind_package({package})\n"
    checks = "".join(f'expect({name} "${{{name}}}" "{value}")\n' for name, value in expected.items())
    stand_in.expect(AS_MSVC + search + checks)


def touch(folder, *names):
    for name in names:
        program(folder / name, "")


def find_apl():
    return upstream.from_shared("pytorch-findapl-openmp.txt", "# - Find APL")


def test_apl_is_found_without_its_second_openmp_runtime(stand_in):
    finding(stand_in, "APL", find_apl(), APL_LIBRARIES=".*/armpl_26.07/lib/armpl_lp64.dll.lib")
    root = stand_in.install("pytorch-arm64").tools["apl"] / "armpl_26.07"
    touch(root, "include/armpl.h", "lib/armpl_lp64.dll.lib", "lib/armpl_lp64_mp.dll.lib")
    assert stand_in.run("configure").status == "failed"
    touch(root, "bin/armpl_lp64.dll")
    stand_in.passes("configure")


def test_apl_for_linux_is_installed_once_and_found_as_a_static_library(newcomer, tmp_path, monkeypatch):
    """The installer is a stand-in with the flags and folders that Spack's package relies on."""
    script = """#!/bin/bash
        [ "$1 $2 $3" = "--accept --force --install-to" ] && cd "$4" && mkdir -p modulefiles armpl_26.07_gcc/{lib,include}
        touch armpl_26.07_gcc/{include/armpl.h,lib/libarmpl_lp64.a} && echo once >> ../runs"""
    with tarfile.open(archive := tmp_path / "apl.tar", "w") as tar:
        tar.add(newcomer.write("a.sh", script), "arm-performance-libraries_26.07_deb/libraries_26.07_deb.sh")
    head = '[toolchain.t]\ntarget = "host"\narch = "arm64"\nplatforms = ["linux-aarch64"]\n'
    newcomer.configure(f'{head}apl = "26.07"').lock()
    assert newcomer.pins()["apl"]["files"][0]["url"].endswith("_26.07_deb_gcc.tar")
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    newcomer.configure(f'{head}apl = {{ version = "26.07", url = "{archive.as_uri()}", sha256 = "{sha256}" }}').lock()
    cmake = tools.cmake()
    monkeypatch.setenv("WINCHAIN_CACHE", str(tmp_path / "store"))
    pins, site = Workspace.open(newcomer.root).toolchain_pins("t")[1], Machines("linux-aarch64", "arm64", "host")
    folder = store.ensure(toolchain.installs(pins, site)[0], offline=True)
    newcomer.write("src/FindAPL.cmake", find_apl())
    newcomer.write("src/CheckCSourceRuns.cmake", CHECKS["CheckCSourceRuns"])
    newcomer.cmake_lists("project(p NONE)\nset(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})\nfind_package(APL)")
    plan = Plan("p", [Step("configure", [str(cmake), "@{source}"])], toolchain.provided(pins, site).environment)
    said = []
    for _ in range(2):
        result = execute(
            plan, Folders(newcomer.root / "src", tmp_path / "w", tmp_path / "o", folder.parent), said.append
        )
    assert (result.status, result.found) == ("passed", {"apl": "26.07"})
    assert b"armpl_26.07_gcc/lib/libarmpl_lp64.a" in b"".join(said)
    assert (folder / "runs").read_text() == "once\n"


def test_cudnn_is_found_by_the_module_of_the_pinned_release(stand_in):
    module = upstream.from_torch_wheel("Modules_CUDA_fix/FindCUDNN.cmake")
    finding(stand_in, "CUDNN", module, CUDNN_VERSION="9.10.2", CUDNN_LIBRARY_PATH=".*/lib/x64/cudnn.lib")
    root = stand_in.install("pytorch-cuda").tools["cudnn"]
    touch(root, "include/cudnn.h", "lib/x64/cudnn.lib")
    numbers = {"MAJOR": 9, "MINOR": 10, "PATCHLEVEL": 2}
    (root / "include/cudnn_version.h").write_text("".join(f"#define CUDNN_{k} {v}\n" for k, v in numbers.items()))
    stand_in.passes("configure")


def test_magma_is_found_in_its_7z(stand_in, tmp_path):
    finding(stand_in, "MAGMA", upstream.from_torch_source("FindMAGMA.cmake"), MAGMA_LIBRARIES=".*/lib/magma.lib")
    folder = stand_in.install("pytorch-cuda").tools["magma"]
    shutil.rmtree(folder / "unpacked")
    touch(tmp_path / "magma", "include/magma.h", "lib/magma.lib")
    cmake = tools.cmake()
    packed = folder / stand_in.selection.pins["magma"].files[0].filename
    subprocess.run(
        [cmake, "-E", "tar", "cf", packed, "--format=7zip", "include", "lib"], cwd=tmp_path / "magma", check=True
    )
    stand_in.passes("configure")


@pytest.mark.vendor
@pytest.mark.parametrize("project", ["pytorch-cpu", "pytorch-xpu"])
def test_mkl_and_its_openmp_are_found_in_intels_real_wheels(stand_in, project):
    names = ("mkl_intel_lp64", "mkl_intel_thread", "mkl_core", "libiomp5md")
    libraries = ";".join(f"[^;]*/tools/mkl-[^;]*/{name}.lib" for name in names)
    finding(
        stand_in, "MKL", upstream.from_torch_source("FindMKL.cmake"), MKL_LIBRARIES=libraries, MKL_OPENMP_TYPE="Intel"
    )
    folder = stand_in.install(project).tools["mkl"]
    site = toolchain.machines(stand_in.selection.toolchain, "win-64")
    (install,) = toolchain.installs({"mkl": stand_in.selection.pins["mkl"]}, site)
    shutil.rmtree(folder)
    folder.symlink_to(store.ensure(install, offline=False))
    stand_in.passes("configure")
    assert (folder / "Library/bin/libiomp5md.dll").is_file()  # the wheel gets it from there
