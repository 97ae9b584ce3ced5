import subprocess
import sys

import pytest
import uv

import winchain
from tests.support.user import REPOSITORY

EXTENSION = """
#include <Python.h>
static PyObject* answer(PyObject* self, PyObject* arguments) { return PyLong_FromLong(42); }
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, NULL}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


@pytest.mark.gcc
@pytest.mark.long
def test_a_cmake_project_gets_sessions_and_keeps_its_own_files(user):
    user.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(My_Lib NONE)\n")
    user.write("tasks.py", "# mine\n")
    assert "tasks.py exists" in user.winchain("init").out
    assert (user.root / "tasks.py").read_text() == "# mine\n"
    assert "build-my-lib-host" in user.nox("-l").out
    user.nox("-s", "build-my-lib")
    assert "exists already" in user.refused("init")


@pytest.mark.linux
@pytest.mark.long
def test_a_python_project_is_built_installed_and_tested(user):
    user.write("fast.c", EXTENSION)
    user.write(
        "setup.py",
        "from setuptools import *\nsetup(py_modules=[], ext_modules=[Extension('fast', ['fast.c'])])",
    )
    user.write("pyproject.toml", '[project]\nname = "fast"\nversion = "1"\ndependencies = ["six"]\n')
    user.write("tests/test_it.py", "import fast, six\ndef test_it():\n    assert fast.answer() == 42\n")
    user.winchain("init")
    report = user.json("test", "fast", "--locked")
    assert report["tests"]["passed"] == 1
    assert report["artifacts"] == {"wheel": ["wheels/fast-1-cp312-cp312-linux_x86_64.whl"]}
    assert {step["status"] for step in user.json("build", "fast")["steps"]} == {"current"}
    user.write("fast.c", EXTENSION.replace("42", "43"))
    assert user.json("test", "fast", code=1)["tests"]["failed"] == 1


def test_an_empty_folder_is_pointed_to_the_example(user):
    assert "--example" in user.winchain("init", code=2).err


def test_own_tasks_stand_beside_winchains(user):
    user.scripted()
    user.write("tasks.py", (REPOSITORY / "tasks.py").read_text() + "import invoke\n@invoke.task\ndef mine(c): pass\n")
    assert {"mine", "lock", "build"} < set(user.invoke("-l").out.split())


def test_the_api_runs_a_project(user):
    user.scripted(build="import os; open(os.environ['OUT'] + '/a.bin', 'w')")
    report = winchain.run("build", "app", winchain.Flags(jobs=1), root=user.root)
    assert (report.status, report.artifacts) == ("passed", {"files": ["a.bin"]})
    with pytest.raises(winchain.Refused):
        winchain.run("build", "other", root=user.root)
    assert all(getattr(winchain, name) for name in winchain.__all__)


@pytest.mark.slow
@pytest.mark.linux
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_example_works_when_installed_elsewhere(user, tmp_path, origin):
    def run(*words):
        return subprocess.run(words, cwd=user.root, check=True, capture_output=True, text=True).stdout

    wanted = f"git+{REPOSITORY.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, REPOSITORY)
        (wanted,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(uv.find_uv_bin(), "pip", "install", "--system-certs", "--python", tmp_path / "env/bin/python", wanted)
    run(tmp_path / "env/bin/winchain", "init", "--example")
    assert "5 passed, 0 failed" in run(tmp_path / "env/bin/nox", "-s", "build-demo", "test-demo-host")
    assert (user.root / "dist/demo/install/bin/libridge.dll").is_file()
