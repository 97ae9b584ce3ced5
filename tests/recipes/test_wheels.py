"""Wheels that work elsewhere: for Linux, and for Windows from Linux."""

import base64
import csv
import hashlib
import subprocess
import sys
import zipfile

import pefile
import pytest

from winchain.store import places

pytestmark = pytest.mark.linux

EXTENSION = """
#include <Python.h>
#include <stdexcept>
#include <string>
static PyObject* answer(PyObject*, PyObject*) {
    try { throw std::runtime_error(std::to_string(42)); }
    catch (const std::exception& error) { return PyUnicode_FromString(error.what()); }
}
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"""
SETUP = "from setuptools import *\nsetup(packages=['fast'], ext_modules=[Extension('fast._fast', ['fast.cpp']{})]{})"
LISTS = """
cmake_minimum_required(VERSION 3.21...4.5)
project(fast CXX)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
python_add_library(_fast MODULE WITH_SOABI fast.cpp)
install(TARGETS _fast DESTINATION fast)
"""


def extension(user, back_end="setuptools", extra=("", "")):
    user.write("fast.cpp", EXTENSION)
    user.write("fast/__init__.py", "from ._fast import answer\n")
    user.write("tests/test_it.py", "import fast\ndef test_it():\n    assert fast.answer() == '42'\n")
    head = '[project]\nname = "fast"\nversion = "1"\n'
    if back_end == "setuptools":
        user.write("setup.py", SETUP.format(*extra))
    else:
        user.write("CMakeLists.txt", LISTS)
        head += '[build-system]\nrequires = ["scikit-build-core"]\nbuild-backend = "scikit_build_core.build"\n'
    user.write("pyproject.toml", head)
    user.winchain("init")
    return user


def wheel_of(user, project):
    """After a check of its RECORD."""
    (path,) = (user.root / "dist" / project / "wheels").iterdir()
    wheel = zipfile.ZipFile(path)
    rows = list(csv.reader(wheel.read("fast-1.dist-info/RECORD").decode().splitlines()))
    assert {row[0] for row in rows} == {name for name in wheel.namelist() if not name.endswith("/")}
    for name, digest, _ in (row for row in rows if row[1]):
        assert base64.urlsafe_b64decode(digest.partition("=")[2] + "=") == hashlib.sha256(wheel.read(name)).digest()
    assert f"Tag: {path.stem.removeprefix('fast-1-')}" in wheel.read("fast-1.dist-info/WHEEL").decode()
    return path.name, wheel


def imports_of(wheel, name):
    return {entry.dll.decode() for entry in pefile.PE(data=wheel.read(name)).DIRECTORY_ENTRY_IMPORT}


@pytest.mark.long
def test_a_linux_wheel_names_no_folder_of_the_builders_and_works_under_another_python(user, tmp_path):
    limited = (", py_limited_api=True, define_macros=[('Py_LIMITED_API', '0x030A0000')]", "")
    assert extension(user, extra=limited).json("test", "fast", "--locked")["tests"]["passed"] == 1
    _, wheel = wheel_of(user, "fast")
    wheel.extractall(tmp_path / "site")
    for library in (tmp_path / "site").rglob("*.so*"):
        assert str(places.cache()) not in subprocess.check_output(["readelf", "-d", library], text=True)
    program = "import fast; print(fast.answer(), 'fast.libs/libstdc++.so.6' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path / "site", text=True) == "42 True\n"


@pytest.mark.long
@pytest.mark.parametrize("back_end", ["setuptools", "scikit-build-core"])
def test_a_windows_wheel_is_built_on_linux_and_repaired(user, back_end):
    report = extension(user, back_end).json("test", "fast-windows", "--locked", "--allow-no-tests")
    assert (report["status"], report["audit"]) == ("skipped", [])
    name, wheel = wheel_of(user, "fast-windows")
    assert name == "fast-1-cp312-cp312-win_amd64.whl"
    imported = imports_of(wheel, "fast/_fast.cp312-win_amd64.pyd")
    (cxx,) = (it for it in imported if it.startswith("libstdc++-6-"))
    assert "python312.dll" in imported
    assert {f"fast.libs/{cxx}", "fast-1.dist-info/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"} < set(wheel.namelist())
    assert "pkg:pypi/delvewheel@" in str(user.json("sbom", "fast-windows"))


@pytest.mark.slow
def test_a_matrix_gives_a_wheel_for_each_python(user):
    extension(user).append('[matrix.fast-windows]\npython = ["3.13.*", "3.14t"]')
    user.lock()
    user.winchain("matrix", "--run", "--allow-no-tests")
    assert wheel_of(user, "fast-windows-python3.13")[0] == "fast-1-cp313-cp313-win_amd64.whl"
    name, wheel = wheel_of(user, "fast-windows-python3.14t")
    assert name == "fast-1-cp314-cp314t-win_amd64.whl"
    assert "python314t.dll" in imports_of(wheel, "fast/_fast.cp314t-win_amd64.pyd")


@pytest.mark.long
def test_a_stable_abi_wheel_is_tied_to_no_one_python(user):
    limited = ", py_limited_api=True, define_macros=[('Py_LIMITED_API', '0x030A0000')]"
    extension(user, extra=(limited, ", options={'bdist_wheel': {'py_limited_api': 'cp310'}}")).winchain(
        "build", "fast-windows"
    )
    name, wheel = wheel_of(user, "fast-windows")
    assert name == "fast-1-cp310-abi3-win_amd64.whl"
    assert [it for it in imports_of(wheel, "fast/_fast.pyd") if it.startswith("python")] == ["python3.dll"]


@pytest.mark.long
def test_another_back_end_is_refused_before_it_builds_for_linux(user):
    extension(user).write("pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "mesonpy"\n')
    assert 'Put msvc = "14.44.*" in place of gcc' in user.refused("build", "fast-windows")


@pytest.mark.long
def test_tests_get_their_arguments_and_their_helpers_and_never_the_sources_package(user):
    """With a conftest.py at the top, pytest puts the source first on sys.path."""
    extension(user).write("conftest.py", "")
    user.write("tests/helper.py", "EXPECTED = '42'")
    user.write(
        "tests/test_more.py", "import fast, helper\ndef test_more():\n    assert fast.answer() == helper.EXPECTED\n"
    )
    assert user.json("test", "fast")["tests"]["passed"] == 2
    report = user.set("fast", 'options.test-args = ["-k", "more"]').json("test", "fast")
    assert report["tests"]["passed"] == 1
    assert {step["name"]: step["status"] for step in report["steps"]}["wheel"] == "current"
    assert "--pyargs" in user.set("fast", 'options.tests = ["nowhere"]').refused("test", "fast")


@pytest.mark.long
def test_skipped_tests_are_no_pass_in_a_project_that_turns_junit_off(user):
    extension(user).write("pytest.ini", "[pytest]\naddopts = -p no:junitxml\n")
    user.write("tests/test_it.py", "import pytest\ndef test_it():\n    pytest.skip()\n")
    report = user.json("test", "fast", code=1)
    assert (report["status"], report["tests"]) == ("skipped", {"passed": 0, "failed": 0, "skipped": 1})
