"""Meson, nmake and AddressSanitizer with the real MSVC."""

import zipfile

import pytest

from tests.support import small_projects
from tests.support.msvc import init

pytestmark = [pytest.mark.msvc, pytest.mark.linux]


def packaged(user, project, suffix):
    user.winchain("package", project)
    with zipfile.ZipFile(user.root / f"dist/{project}/package/{project}-windows-x64{suffix}.zip") as archive:
        return {name.partition("/")[2] for name in archive.namelist()}


@pytest.mark.slow
def test_meson(user):
    init(small_projects.write(user, "meson.build", small_projects.MESON), "--compiler", "msvc")
    report = user.set("answer", 'options.build-type = "RelWithDebInfo"').json("test", "answer")
    assert report["tests"]["passed"] == 1
    assert {"install/bin/answer.dll", "install/bin/msvcp140.dll"} < set(report["sha256"])
    assert packaged(user, "answer", "-symbols") == {"bin/answer.pdb", "bin/app.pdb"}
    assert [name for name in packaged(user, "answer", "") if name.endswith(".pdb")] == []


def test_nmake(user):
    assert "is for nmake" in init(small_projects.write(user, "Makefile.msc", small_projects.NMAKE_FILE))
    report = user.json("test", "my-project")
    assert (report["status"], report["on"]) == ("passed", "wine")
    assert {"install/bin/app.exe", "install/bin/vcruntime140.dll"} < set(report["sha256"])
    assert packaged(user, "my-project", "-symbols") == {"bin/app.pdb"}


@pytest.mark.slow
def test_addresssanitizer(user):
    user.write("m.cpp", "int main(int count, char **) { volatile int *two = new int[2]; return two[count + 1] * 0; }")
    user.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(m CXX)\nadd_executable(m m.cpp)\ninstall(TARGETS m)\n"
        "enable_testing()\nadd_test(NAME m COMMAND m)",
    )
    init(user, "--compiler", "msvc")
    under_wine = user.winchain("test", "m", "--set", "sanitize=address", code=1).out
    assert "AddressSanitizer cannot hook Wine's system libraries" in under_wine
    assert "CMake Warning" not in under_wine
    (program,) = user.root.glob("dist/m.sanitize-*/install/bin/m.exe")
    assert b"clang_rt.asan_dynamic-x86_64.dll" in program.read_bytes()
    assert "heap-buffer-overflow" in user.winchain("test", "m-host", "--set", "sanitize=address", code=1).out
