"""One program that fails in many ways, for each compiler."""

import pytest

from tests.support import msvc
from tests.support.user import User

PROGRAM = """\
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#ifdef _MSC_VER
#include <crtdbg.h>
#define APART __declspec(noinline)
#else
#define APART __attribute__((noinline))
#endif
volatile int zero;
APART int store(volatile int *place, int answer) {
    *place = answer; // crashes
    return zero;
}
APART void give_up() {
    if (!zero) abort(); // aborts
}
APART void complain() {
    if (!zero) throw std::runtime_error("no"); // throws
}
APART void wait_for_ever() {
    while (!zero) std::this_thread::sleep_for(std::chrono::seconds(1)); // hangs
}
APART int descend(int depth) {
    volatile char room[512] = {};
    return zero ? 0 : descend(depth + 1) + room[0]; // overflows
}
bool exists(const char *name) { return fopen(name, "r"); }
int main(int, char **words) {
    std::string way = words[1];
    if (way == "crashes") store((int *)(size_t)zero, 42); // calls
    if (way == "aborts") give_up();
    if (way == "throws") complain();
    if (way == "hangs") wait_for_ever();
    if (way == "overflows") descend(0);
    if (way == "makes") fclose(fopen("made", "w"));
    if (way == "removes") remove("made");
    if (way == "fussy" && exists("made") && std::string(getenv("MOOD")) == "very bad") store(0, 1);
    if (way == "once" && !exists("once") && !fclose(fopen("once", "w"))) store(0, 1);
    if (way == "fails") return fputs("x", fopen("runs", "a")), puts("wrong"), 1;
#ifdef _MSC_VER
    if (way == "asserts") _ASSERTE(zero); // asserts
#endif
    return way == "three" ? 3 : 0;
}
"""
LISTS = """
project(p CXX)
enable_testing()
add_executable(app app.cpp)
foreach(way fine crashes aborts throws hangs overflows once fails three asserts)
  add_test(NAME ${way} COMMAND app ${way})
endforeach()
set_tests_properties(hangs PROPERTIES TIMEOUT 2)
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/its own")
foreach(way makes fussy removes)
  add_test(NAME ${way} COMMAND app ${way} WORKING_DIRECTORY "its own")
endforeach()
set_tests_properties(makes PROPERTIES FIXTURES_SETUP file)
set_tests_properties(removes PROPERTIES FIXTURES_CLEANUP file)
set_tests_properties(fussy PROPERTIES FIXTURES_REQUIRED file ENVIRONMENT MOOD=very ENVIRONMENT_MODIFICATION "MOOD=string_append: bad")
"""
MESON = """\
project('p', 'cpp')
app = executable('app', 'app.cpp')
test('crashes', app, args: 'crashes', suite: 'some')
test('hangs', app, args: 'hangs', timeout: 2)
"""
MODULE = """\
#include <Python.h>
static PyObject *store(PyObject *self, PyObject *place) {
    *(volatile int *)PyLong_AsVoidPtr(place) = 1;
    Py_RETURN_NONE;
}
static PyMethodDef functions[] = {{"store", store, METH_O}, {0}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "m", 0, 0, functions};
PyMODINIT_FUNC PyInit_m(void) { return PyModule_Create(&definition); }
"""
_TOOLS = 'meson = "1.*"\nrequirements = ["setuptools", "pytest"]\n'
_GCC = f'[toolchain.t]\ngcc = "15.2.*"\npython = "3.12.*"\ncmake = "4.*"\nninja = "1.*"\n{_TOOLS}'
_LOCKS = {}


def line_of(comment):
    return next(number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith(f"// {comment}"))


def _toolchain(compiler):
    if compiler == "msvc":
        return msvc.toolchain() + _TOOLS
    return _GCC + ('wine = "10.*"\n' if compiler == "mingw" else 'target = "host"\nplatforms = ["linux-64"]\n')


def with_project(user, compiler, recipe, keys=""):
    """Give the user a project `p` that builds the program."""
    user.env |= {"WINCHAIN_ACCEPT_LICENSES": "msvc", "WINCHAIN_WINE": ""}
    if compiler not in _LOCKS:
        user.configure(_toolchain(compiler)).lock()
        _LOCKS[compiler] = user.text
    project = f'[project.p]\nrecipe = "{recipe}"\ntoolchain = "t"\nsource.path = "src"\n{keys}\n# ----'
    user.configure(_LOCKS[compiler].replace("# ----", project, 1))
    user.write("src/app.cpp", PROGRAM)
    user.write("src/meson.build", MESON)
    user.cmake_lists(LISTS)
    return user


def with_wheel(user, compiler, keys=""):
    """Give the user a project `p` whose extension crashes in one of its two tests."""
    with_project(user, compiler, "wheel", keys)
    user.write("src/pyproject.toml", '[build-system]\nrequires = ["setuptools"]\n')
    user.write(
        "src/setup.py", 'from setuptools import *\nsetup(name="m", version="1", ext_modules=[Extension("m", ["m.c"])])'
    )
    user.write("src/m.c", MODULE)
    user.write(
        "src/tests/test_m.py", "import m\n\ndef test_fine():\n    assert m\n\ndef test_stores():\n    m.store(0)\n"
    )
    return user


@pytest.fixture(scope="module", params=[pytest.param("msvc", marks=pytest.mark.msvc), "mingw", "gcc"])
def compiler(request):
    return request.param


@pytest.fixture(scope="module")
def built(compiler, tmp_path_factory):
    """A user whose CMake project has debug information. The tests of a module share its build."""
    user = User(tmp_path_factory.mktemp("crashes") / "my project")
    return with_project(user, compiler, "cmake", 'options.build-type = "Debug"')
