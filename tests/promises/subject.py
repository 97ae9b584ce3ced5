"""One small project, written for each recipe, so that one test can hold them all to a promise.

Its value is the sum of a header's, a neighbouring folder's, and that of a header which a script generates from a file that
the build description does not name. The project's test passes if the sum is 0.
"""

import json
import os
import zipfile
from dataclasses import dataclass

from tests.support import msvc
from tests.support.repositories import commit
from tests.support.user import User

RECIPES = ("cmake", "meson", "command", "wheel", "own")
COMPILERS = ("gcc", "msvc")
CACHES = ("plain", "sccache")
PLACES = ("here", "host")
_LOCKS = {}

SOURCES = {
    "src/value.c": """\
#include <assert.h>
#include <generated.h>
#include <value.h>
#include <common.h>
const char *text = TEXT;
int value(void) { return GENERATED + VALUE + COMMON + (text[0] == '?'); }
const char *file(void) { return __FILE__; }
""",
    "src/m.c": "#include <stdlib.h>\nint value(void);\nint main(void) { return value() + !malloc(1); }\n",
    "src/first/README": "Headers here hide those in second.\n",
    "src/second/value.h": "#define VALUE 0\n",
    "common/common.h": "#define COMMON 0\n",
    "src/unnamed.txt": "0",
    "src/text.cmake": 'set(text "plain")\n',
    "src/LICENSE": "free\n",
    "src/generate.cmake": """\
file(READ ${CMAKE_CURRENT_LIST_DIR}/unnamed.txt number)
include(${CMAKE_CURRENT_LIST_DIR}/text.cmake)
file(WRITE ${OUT} "#define GENERATED ${number}\\n#define TEXT \\"${text}\\"\\n")
""",
}
_LISTS = """\
cmake_minimum_required(VERSION 3.25)
project(p C)
enable_testing()
add_custom_command(OUTPUT generated.h COMMAND ${CMAKE_COMMAND} -DOUT=generated.h -P ${CMAKE_SOURCE_DIR}/generate.cmake VERBATIM)
add_executable(m m.c value.c generated.h)
target_include_directories(m PRIVATE first second ../common ${CMAKE_BINARY_DIR})
install(TARGETS m)
add_test(NAME m COMMAND m)
"""
_MESON = """\
project('p', 'c')
script = meson.current_source_dir() / 'generate.cmake'
header = custom_target(output: 'generated.h', command: ['cmake', '-DOUT=@OUTPUT@', '-P', script])
m = executable('m', 'm.c', 'value.c', header, include_directories: ['first', 'second', '../common'], install: true)
test('m', m)
"""
_MAKEFILE = """\
m: m.c value.c generated.h
\t$(CC) -g -I. -Ifirst -Isecond -I../common -o m m.c value.c
generated.h:
\tcmake -DOUT=generated.h -P generate.cmake
"""
_NMAKE = _MAKEFILE.replace("m: ", "m.exe: ").replace("-g ", "-nologo -Z7 $(RUNTIME) ").replace("-o m", "-Fem.exe")
_WHEEL = {
    "src/pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
    "src/setup.py": """\
import subprocess
from setuptools import Extension, setup
subprocess.run(["cmake", "-DOUT=generated.h", "-P", "generate.cmake"], check=True)
folders = [".", "first", "second", "../common"]
setup(name="m", version="1", py_modules=[], ext_modules=[Extension("m", ["module.c", "value.c"], include_dirs=folders)])
""",
    "src/module.c": """\
#include <Python.h>
int value(void);
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "m"};
PyMODINIT_FUNC PyInit_m(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "value", value());
    return module;
}
""",
    "src/tests/test_m.py": "import m\n\ndef test_m():\n    assert m.value == 0\n",
}
_OWN = """\
from dataclasses import dataclass
from winchain import Recipe, Step, Work

@dataclass(frozen=True)
class Options:
    build_type: str = "Release"

def work(build):
    given = {**build.defines, "CMAKE_BUILD_TYPE": build.options.build_type}
    configure = ["cmake", "-S", "@{source}", "-B", "@{build}", "-G", "Ninja", *(f"-D{k}={v}" for k, v in given.items())]
    install = ["cmake", "--install", "@{build}", "--prefix", "@{out}/install"]
    steps = [
        Step("configure", configure, "configure", rerun="on-change"),
        Step("build", ["ninja"]),
        Step("install", install, remove=["@{out}/install"]),
        Step("test", ["ctest", "--timeout", "60", "--output-junit", "@{out}/tests/all.xml"], "test", junit="tests/all.xml"),
    ]
    return Work(steps, {"install": "install"})

RECIPE = Recipe(Options, work)
"""


@dataclass(frozen=True)
class Cell:
    recipe: str
    compiler: str
    cache: str
    place: str

    def __str__(self):
        return "-".join(vars(self).values())


def _toolchain(cell):
    lines = 'meson = "1.*"\nrequirements = ["setuptools", "pytest"]\n' + (
        'sccache = "0.*"\n' * (cell.cache == "sccache")
    )
    if cell.compiler == "msvc":
        return msvc.toolchain() + lines
    gcc = 'target = "host"\nplatforms = ["linux-64"]\ngcc = "15.2.*"\nmake = "4.*"\n'
    return f'[toolchain.t]\n{gcc}python = "3.12.*"\ncmake = "4.*"\nninja = "1.*"\n{lines}'


class Subject:
    def __init__(self, user, cell, scratch):
        self.user, self.cell, self.flags = user, cell, ["--on", "lab1"] if cell.place == "host" else []
        user.env |= {"WINCHAIN_ACCEPT_LICENSES": "msvc", "SCCACHE_DIR": scratch / "sccache"}
        self._lock(scratch)
        for name, text in SOURCES.items():
            user.write(name, text)
        files, options = self._description()
        for name, text in files.items():
            user.write(name, text.encode())
        recipe = "mine:RECIPE" if cell.recipe == "own" else cell.recipe
        table = f'[project.p]\nrecipe = "{recipe}"\ntoolchain = "t"\nsource.path = "src"\n{options}\n# ----'
        user.edit("# ----", table)
        commit(user.root, {".gitignore": "dist\n.winchain\n"})

    def _lock(self, scratch):
        key = self.cell.compiler, self.cell.cache
        if key not in _LOCKS:
            first = User(scratch.parent / f"lock-{'-'.join(key)}-{os.getpid()}").configure(_toolchain(self.cell))
            first.lock()
            if key == ("msvc", "sccache"):
                msvc.pin_sccache_for_windows(first.file)
            _LOCKS[key] = first.text
        self.user.configure(_LOCKS[key].encode())

    def _description(self):
        recipe = self.cell.recipe
        if recipe == "command" and self.cell.compiler == "gcc":
            options = 'options.build = [["make"]]\noptions.test = [["./m"]]\noptions.keep.bin = ["m"]\n'
            return {"src/Makefile": _MAKEFILE}, options
        if recipe == "command":
            build = 'options.build = [["nmake", "/nologo", "RUNTIME=-MD"]]\noptions.test-timeout = 60\n'
            return {"src/Makefile": _NMAKE}, f'{build}options.test = [["./m.exe"]]\noptions.keep.bin = ["m.exe"]\n'
        files = {
            "cmake": {"src/CMakeLists.txt": _LISTS},
            "meson": {"src/meson.build": _MESON},
            "wheel": _WHEEL,
            "own": {"src/CMakeLists.txt": _LISTS, "mine.py": _OWN},
        }
        return files[recipe], "" if recipe == "wheel" else 'options.build-type = "RelWithDebInfo"\n'

    def run(self, verb, *words, code=0):
        return self.user.winchain(verb, "p", *self.flags, *words, code=code)

    def outcome(self, *words):
        """Return the verdict, the tests and the hashes of a run, however it ended."""
        out, err = self.user.start("winchain", "test", "p", "--json", *self.flags, *words).communicate()
        report = json.loads(out)
        assert report.get("tests"), err
        hashes = {
            name: value for name, value in report["sha256"].items() if not name.endswith(".pdb")
        }  # never the same
        return report["status"], report["tests"], hashes

    def compile_in(self, text):
        """`text` is for CMake to expand."""
        self.user.write("src/text.cmake", f'set(text "{text}")\nmessage("${{text}}")\n')

    def remove_tests(self):
        if self.cell.recipe == "command":
            self.user.set("p", "options.test = []")
        elif self.cell.recipe == "wheel":
            self.user.write("src/tests/test_m.py", "import pytest\n\ndef test_m():\n    pytest.skip()\n")
        else:
            name = "src/meson.build" if self.cell.recipe == "meson" else "src/CMakeLists.txt"
            self.user.write(name, "".join(self.user.read(name).splitlines(keepends=True)[:-1]))

    def use_debug_runtime(self):
        if self.cell.recipe == "command":
            self.user.edit("RUNTIME=-MD", "RUNTIME=-MDd")
        else:
            self.user.set("p", 'options.build-type = "Debug"')

    def result_files(self):
        """Return the names of the files in the result, or in its wheel."""
        names = list(self.user.report("p")["sha256"])
        if self.cell.recipe != "wheel":
            return names
        with zipfile.ZipFile(self.user.root / "dist/p" / names[0]) as wheel:
            return wheel.namelist()
