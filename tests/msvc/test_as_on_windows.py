"""What a real Windows machine has or does, and a new Wine prefix does not."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import msvc
from tests.support.projects import ONE_PROGRAM
from winchain.store import places

pytestmark = [pytest.mark.msvc, pytest.mark.linux]
PROJECT = '[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"\n'
WHERE_IT_IS_FROM = r"""
#include <stdio.h>
#include <string.h>
#include <windows.h>
int main(void) {
    char path[MAX_PATH];
    GetModuleFileNameA(LoadLibraryA("vcruntime140.dll"), path, MAX_PATH);
    puts(path);
    return strstr(_strlwr(path), "system32") != NULL;
}
"""


def project(user, program, toolchain=None, lists=""):
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    user.configure((toolchain or msvc.toolchain()) + PROJECT).lock()
    user.cmake_lists(ONE_PROGRAM + lists)
    user.write("src/m.c", program)
    return user


@pytest.mark.slow
def test_a_test_loads_the_locked_runtime_on_a_machine_that_has_an_old_one(user, tmp_path):
    project(user, WHERE_IT_IS_FROM).winchain("build", "p")
    tools = tmp_path / "store/tools"
    tools.mkdir(parents=True)
    for folder in places.tools().iterdir():  # a store of its own, so that no other test gets this prefix
        if folder.is_dir() and not re.fullmatch(r"wine(root)?-\w{8}", folder.name):
            (tools / folder.name).symlink_to(folder)
    user.env["WINCHAIN_CACHE"] = tools.parent
    drive = Path(user.json("env", "t")["WINEPREFIX"], "drive_c")
    shutil.copy(next(tools.glob("msvc-*/VC/Tools/MSVC/*/bin/Hostx64/x64/vcruntime140.dll")), drive / "windows/system32")
    assert "system32" in user.winchain("run", "p", "--", "@{build}/m.exe", code=1).out.lower()
    assert user.json("test", "p")["tests"]["passed"] == 1


def test_a_c_project_needs_no_python_and_its_steps_have_no_terminal(user, tmp_path):
    program = "#include <io.h>\nint main(void) { return _isatty(0); }"
    project(user, program, msvc.toolchain().replace('python = "3.12.*"\n', "")).env["TMPDIR"] = tmp_path
    user.set("p", 'options.test = [["./m.exe"]]')
    assert user.json("test", "p")["tests"]["passed"] == 1


def test_a_debug_result_is_not_packaged_and_a_release_says_what_it_ships(user):
    project(user, "#include <stdlib.h>\nint main(void) { return !malloc(1); }").set("p", 'options.build-type = "Debug"')
    user.winchain("test", "p")
    assert "needs the debug runtime" in user.refused("package", "p")
    user.set("p", 'options.build-type = "Release"').winchain("test", "p")
    user.winchain("package", "p")
    bill = json.loads(user.read("dist/p/package/p-windows-x64.cdx.json"))
    scopes = {component["name"]: component["scope"] for component in bill["components"]}
    assert bill["metadata"]["component"]["name"] == "p"
    assert (scopes["wine"], scopes["msvc"], scopes["vcruntime140.dll"]) == ("excluded", "excluded", "required")


@pytest.mark.slow
def test_cmake_finds_the_locked_redistributables(user, tmp_path):
    tree = tmp_path / "tree"
    subprocess.run(["cp", "-a", msvc.real_tree(), tree], check=True)
    folder = tree / "VC/Redist/MSVC/14.44.35112/x64/Microsoft.VC143.CRT"
    folder.mkdir(parents=True)
    shutil.copy(next(tree.glob("VC/Tools/MSVC/*/bin/Hostx64/x64/vcruntime140.dll")), folder)
    lists = 'include(InstallRequiredSystemLibraries)\nmessage("found ${CMAKE_INSTALL_SYSTEM_RUNTIME_LIBS}")'
    project(user, "", msvc.toolchain().replace(str(msvc.real_tree()), str(tree)), lists)
    assert (
        "14.44.35112/x64/Microsoft.VC143.CRT/vcruntime140.dll"
        in user.winchain("configure", "p").out.rpartition("found ")[2]
    )


def test_the_linux_machines_libraries_are_not_on_the_drive(user):
    """PyTorch's module for MKL puts Debian's folder on the search path, and its copy of SLEEF then looks for libm."""
    header = Path("/usr/include/sysexits.h")
    if not (header.exists() and Path("/usr/lib/x86_64-linux-gnu/libm.a").exists()):
        pytest.skip("needs the C library's development files")
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    user.configure(f'{msvc.toolchain()}[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"').lock()
    user.cmake_lists("""
        project(p C)
        find_library(LIBM libm.a PATHS /usr/lib/x86_64-linux-gnu)
        message(STATUS "libm is ${LIBM}")
        add_executable(app app.c)
    """)
    user.write("src/app.c", f'#include "{header}"\nint main(void) {{ return EX_OK; }}\n')
    said = user.winchain("build", "p", code=1).all
    assert "libm is LIBM-NOTFOUND" in said
    assert f"read {header}, which belongs to this machine" in said
